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

struct past restart_init(char **argv) {
    struct past past = {0};
    char *text = getenv(VARIABLE);
    if (text) {
        past.resets = strtoull(text, &text, 10);
        past.first_handle = strtoull(text, NULL, 10);
        unsetenv(VARIABLE);
    }
    arguments = argv;
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        snprintf(program, sizeof program, "%s", argv[0]);
    return past;
}

/* A driver need not have marked its descriptors to be closed. */
static void close_at_exec(int kept) {
    struct dirent *entry;
    DIR *open_ones = opendir("/proc/self/fd");
    while (open_ones && (entry = readdir(open_ones))) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO)
            fcntl(fd, F_SETFD, fd == kept ? 0 : FD_CLOEXEC);
    }
    if (open_ones)
        closedir(open_ones);
}

/* setenv() is not safe beside other threads. */
static char **environment_with(char *entry) {
    size_t count = 0;
    while (environ[count])
        count++;
    char **entries = calloc(count + 2, sizeof *entries);
    if (entries) {
        memcpy(entries, environ, count * sizeof *entries);
        entries[count] = entry;
    }
    return entries;
}

void restart(struct past past, int listener) {
    char entry[sizeof VARIABLE + 48];
    snprintf(entry, sizeof entry, VARIABLE "=%" PRIu64 " %" PRIu64, past.resets, past.first_handle);
    char **environment = environment_with(entry);
    close_at_exec(listener);
    if (environment)
        execvpe(program, arguments, environment);
    log_error("cannot restart %s: %m", program);
    _exit(EXIT_FAILURE);
}
