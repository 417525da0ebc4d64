/* Lines on standard error, from any thread. Control characters are escaped. */
#ifndef DAEMON_LOG_H
#define DAEMON_LOG_H

#include <syslog.h>

/* Before any other thread starts: from here on, lines to the journal carry their priority in its
 * form. */
void log_open(void);
void log_at(int priority, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define log_line(...) log_at(LOG_INFO, __VA_ARGS__)
#define log_warning(...) log_at(LOG_WARNING, __VA_ARGS__)
#define log_error(...) log_at(LOG_ERR, __VA_ARGS__)

#endif
