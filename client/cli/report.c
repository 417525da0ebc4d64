#include "client/cli/report.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "proto/printable.h"

void report(const char *format, ...) {
    char shown[PRINTABLE_LINE_SIZE];
    va_list args;
    va_start(args, format);
    printable_format(shown, sizeof shown, format, args);
    va_end(args);
    fprintf(stderr, "vkmill: %s\n", shown);
}
