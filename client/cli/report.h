/* What the command says on standard error, and how it ends. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include "proto/vkmill_codes.h"

enum exit_status { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_NO_DAEMON = 3 };

/* Prints "vkmill: " and one line, in which no control character passes. */
void report(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Reports why the library's latest call failed, and gives the exit status for it. */
enum exit_status report_call(vkm_status status);
/* The same for vkm_connect(), whose every failure leaves the command with no daemon. */
enum exit_status report_no_connection(void);

#endif
