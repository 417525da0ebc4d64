#include "daemon/restart.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/base/log.h"

/* An upgraded program may read what an older one wrote here, so the name and format are fixed. */
#define VARIABLE "VKMILLD_PAST"

static char **arguments;
/* The path is read at the start, since after an upgrade /proc/self/exe names a deleted file. */
static char program[PATH_MAX];

struct handover restart_init(char **argv) {
    struct handover handover = {.lock = -1};
    char *text = getenv(VARIABLE);
    if (text) {
        handover.state.resets = strtoull(text, &text, 10);
        handover.state.first_handle = strtoull(text, &text, 10);
        handover.model = strtoull(text, &text, 10);
        handover.lock = (int)strtol(text, NULL, 10);
        unsetenv(VARIABLE);
    }
    arguments = argv;
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        snprintf(program, sizeof program, "%s", argv[0]);
    return handover;
}

/* Marks all other descriptors to be closed at exec, since a driver need not mark its own. */
static void close_at_exec(int lock, int listener) {
    struct dirent *entry;
    DIR *descriptors = opendir("/proc/self/fd");
    while (descriptors && (entry = readdir(descriptors))) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO)
            fcntl(fd, F_SETFD, fd == lock || fd == listener ? 0 : FD_CLOEXEC);
    }
    if (descriptors)
        closedir(descriptors);
}

/* Returns a copy of a NULL-terminated list, with the NUL-terminated strings of `more` added. */
static char **extend(char **list, char *more, size_t more_size) {
    size_t count = 0;
    while (list[count])
        count++;
    char **longer = calloc(count + more_size + 1, sizeof *longer);
    if (!longer)
        return NULL;
    memcpy(longer, list, count * sizeof *longer);
    for (char *next = more; next < more + more_size; next += strlen(next) + 1)
        longer[count++] = next;
    return longer;
}

void restart(const struct handover *handover, const struct options *options, int listener) {
    char entry[sizeof VARIABLE + 80];
    snprintf(entry, sizeof entry, VARIABLE "=%" PRIu64 " %" PRIu64 " %" PRIu64 " %d",
             handover->state.resets, handover->state.first_handle, handover->model, handover->lock);
    /* setenv() is not safe beside other threads. */
    char **environment = extend(environ, entry, strlen(entry) + 1);
    char **words = extend(arguments, (char *)options->file_flags, options->file_flags_size);
    close_at_exec(handover->lock, listener);
    if (environment && words)
        execvpe(program, words, environment);
    log_error("cannot restart %s: %m", program);
    _exit(EXIT_FAILURE);
}
