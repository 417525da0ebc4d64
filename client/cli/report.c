#include "client/cli/report.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <vkmill.h>

#include "proto/printable.h"

void report(const char *format, ...) {
    char line[PATH_MAX + 1024];
    char shown[sizeof line];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    printable_copy(shown, sizeof shown, line, strlen(line));
    fprintf(stderr, "vkmill: %s\n", shown);
}

enum exit_status report_call(vkm_status status) {
    report("%s", vkm_last_error());
    return status == VKM_NO_DAEMON || status == VKM_STOPPING ? EXIT_NO_DAEMON : EXIT_FAILED;
}

enum exit_status report_no_connection(void) {
    return report_call(VKM_NO_DAEMON);
}
