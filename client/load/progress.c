#include "progress.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

/* Blanks, which any terminal knows, cover what is left of a longer line. */
#define WIDTH 64

void progress_show(const char *format, ...) {
    if (!isatty(STDERR_FILENO))
        return;
    char line[WIDTH + 1];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    fprintf(stderr, "\r%-*s\r", WIDTH, line);
}

void progress_clear(void) {
    progress_show("%s", "");
}
