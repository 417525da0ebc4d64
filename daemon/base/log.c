#include "daemon/base/log.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/printable.h"

/* A line is long enough for the validation layer's messages, which quote the specification. */
#define LINE_SIZE 4096

static bool to_journal;

/* A process can inherit the variable without the stream, so the two are compared. */
void log_open(void) {
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat file;
    char own[48];
    if (!stream || fstat(STDERR_FILENO, &file) != 0)
        return;
    snprintf(own, sizeof own, "%ju:%ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
    to_journal = strcmp(stream, own) == 0;
}

void log_at(int priority, const char *format, ...) {
    char line[LINE_SIZE];
    va_list args;
    va_start(args, format);
    printable_format(line, sizeof line, format, args);
    va_end(args);
    const char *kind = priority == LOG_ERR ? "error: " : priority == LOG_WARNING ? "warning: " : "";
    if (to_journal)
        fprintf(stderr, "<%d>%s\n", priority, line);
    else
        fprintf(stderr, "vkmilld: %s%s\n", kind, line);
}
