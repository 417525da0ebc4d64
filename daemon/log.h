/* Lines on standard error, from any thread. Control characters are escaped. */
#ifndef DAEMON_LOG_H
#define DAEMON_LOG_H

void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define log_warning(...) log_line("warning: " __VA_ARGS__)
#define log_error(...) log_line("error: " __VA_ARGS__)

#endif
