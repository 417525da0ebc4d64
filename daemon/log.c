#include "daemon/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "proto/printable.h"

/* Room for the validation layer's messages, which quote the specification. */
#define LINE_SIZE 4096

void log_line(const char *format, ...) {
    char text[LINE_SIZE], line[LINE_SIZE];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    printable_copy(line, sizeof line, text, strlen(text));
    fprintf(stderr, "vkmilld: %s\n", line);
}
