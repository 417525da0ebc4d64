#include "daemon/restart.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/log.h"

#define VARIABLE "VKMILLD_PAST"

static char **arguments;
/* Read at the start: after an upgrade, /proc/self/exe names a file that was deleted. */
static char program[PATH_MAX];

struct legacy restart_init(char **argv) {
    struct legacy legacy = {.lock = -1};
    char *text = getenv(VARIABLE);
    if (text) {
        legacy.past.resets = strtoull(text, &text, 10);
        legacy.past.first_handle = strtoull(text, &text, 10);
        legacy.model = strtoull(text, &text, 10);
        legacy.lock = (int)strtol(text, NULL, 10);
        unsetenv(VARIABLE);
    }
    arguments = argv;
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        snprintf(program, sizeof program, "%s", argv[0]);
    return legacy;
}

/* A driver need not have marked its descriptors to be closed. */
static void close_at_exec(int lock, int listener) {
    struct dirent *entry;
    DIR *open_ones = opendir("/proc/self/fd");
    while (open_ones && (entry = readdir(open_ones))) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO)
            fcntl(fd, F_SETFD, fd == lock || fd == listener ? 0 : FD_CLOEXEC);
    }
    if (open_ones)
        closedir(open_ones);
}

/* A copy of a list that ends in NULL, with more strings that each end in a zero. */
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

void restart(const struct legacy *legacy, const struct options *options, int listener) {
    char entry[sizeof VARIABLE + 80];
    snprintf(entry, sizeof entry, VARIABLE "=%" PRIu64 " %" PRIu64 " %" PRIu64 " %d",
             legacy->past.resets, legacy->past.first_handle, legacy->model, legacy->lock);
    /* setenv() is not safe beside other threads. */
    char **environment = extend(environ, entry, strlen(entry) + 1);
    char **words = extend(arguments, (char *)options->file_flags, options->file_flags_size);
    close_at_exec(legacy->lock, listener);
    if (environment && words)
        execvpe(program, words, environment);
    log_error("cannot restart %s: %m", program);
    _exit(EXIT_FAILURE);
}
