#include "client/cli/report.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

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
