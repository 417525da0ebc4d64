/* The daemon's log, on standard error. Any thread may log. Control characters are escaped. */
#pragma once

#include <syslog.h>

/* Takes the journal's format if the log goes there. Call it before any thread starts. */
void log_open(void);
void log_at(int priority, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define log_line(...) log_at(LOG_INFO, __VA_ARGS__)
#define log_warning(...) log_at(LOG_WARNING, __VA_ARGS__)
#define log_error(...) log_at(LOG_ERR, __VA_ARGS__)
