#include "daemon/base/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "proto/containers.h"
#include "proto/text.h"

/* Linux's default for fs.nr_open, which not even root may pass. */
#define MAX_DESCRIPTORS (1 << 20)
/* A driver's compiler expects stacks of this size. */
#define USUAL_STACK_BYTES (8 << 20)

static struct rlimit limit_of(int resource) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(resource, &limit);
    return limit;
}

/* Raises the soft limit, or as far as the hard one if the process may not raise that. */
static void raise_to(int resource, rlim_t wanted) {
    const struct rlimit limit = limit_of(resource);
    if (limit.rlim_cur < wanted &&
        setrlimit(resource, &(struct rlimit){wanted, MAX(wanted, limit.rlim_max)}) != 0)
        setrlimit(resource, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

void limits_allow_all_descriptors(void) {
    raise_to(RLIMIT_NOFILE, limit_of(RLIMIT_NOFILE).rlim_max);
}

/* glibc took its size for threads' stacks from the limit as the program started. */
static void allow_usual_stacks(void) {
    pthread_attr_t defaults;
    size_t size = 0;
    raise_to(RLIMIT_STACK, USUAL_STACK_BYTES);
    if (pthread_getattr_default_np(&defaults) != 0)
        return;
    pthread_attr_getstacksize(&defaults, &size);
    pthread_attr_setstacksize(&defaults, MAX(size, USUAL_STACK_BYTES));
    pthread_setattr_default_np(&defaults);
    pthread_attr_destroy(&defaults);
}

void limits_lift(void) {
    static const int resources[] = {RLIMIT_CPU,   RLIMIT_AS,      RLIMIT_DATA,
                                    RLIMIT_FSIZE, RLIMIT_MEMLOCK, RLIMIT_NPROC};
    for (size_t i = 0; i < COUNT(resources); i++)
        raise_to(resources[i], RLIM_INFINITY);
    raise_to(RLIMIT_NOFILE, MAX_DESCRIPTORS);
    allow_usual_stacks();
    /* The hard limit on CPU time kills. A lower soft one first sends SIGXCPU, for a clean stop. */
    rlim_t seconds = limit_of(RLIMIT_CPU).rlim_max;
    if (seconds != RLIM_INFINITY && seconds > 1)
        setrlimit(RLIMIT_CPU, &(struct rlimit){seconds - MAX(seconds / 4, 1), seconds});
}

/* `unit` is the one in which the shell's ulimit counts. */
static void add_if_set(struct limits_text *limits, char letter, rlim_t value, rlim_t unit) {
    if (value != RLIM_INFINITY)
        text_append(limits->text, sizeof limits->text, "%s -%c %ju",
                    limits->text[0] ? "" : "ulimit", letter, (uintmax_t)(value / unit));
}

static struct limits_text memory_limits(void) {
    struct limits_text limits = {""};
    add_if_set(&limits, 'v', limit_of(RLIMIT_AS).rlim_cur, 1024);
    add_if_set(&limits, 'd', limit_of(RLIMIT_DATA).rlim_cur, 1024);
    return limits;
}

struct limits_text limits_in_force(void) {
    struct limits_text limits = memory_limits();
    add_if_set(&limits, 't', limit_of(RLIMIT_CPU).rlim_max, 1);
    return limits;
}

void limits_blame_memory(struct error *error) {
    error_blame_limits(error, memory_limits().text);
}

void limits_blame_descriptors(struct error *error) {
    struct limits_text limits = {""};
    int probe = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    if (probe >= 0)
        close(probe);
    else if (errno == EMFILE)
        add_if_set(&limits, 'n', limit_of(RLIMIT_NOFILE).rlim_cur, 1);
    error_blame_limits(error, limits.text);
}
