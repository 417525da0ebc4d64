/* The command's messages on standard error, and its exit statuses. */
#pragma once

enum exit_status { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_NO_DAEMON = 3 };

/* report() prints "vkmill: " and one line, with any control characters escaped. */
void report(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Each of these calls report() and has the value of a failure, for the caller to return. */
#define FAIL_REPORTING(...) (report(__VA_ARGS__), false)
#define EXIT_REPORTING(...) (report(__VA_ARGS__), EXIT_FAILED)
