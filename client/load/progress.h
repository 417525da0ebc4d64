/* A progress line on standard error, if that is a terminal. Each one overwrites the last. */
#pragma once

#include <stdio.h>
#include <unistd.h>

/* progress_show() pads the line with blanks, which any terminal knows. "" clears it. */
static inline void progress_show(const char *line) {
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\r%-64.64s\r", line);
}
