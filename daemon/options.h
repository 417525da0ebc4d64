/* vkmilld's command line. */
#ifndef DAEMON_OPTIONS_H
#define DAEMON_OPTIONS_H

#include <limits.h>
#include <stdint.h>

#include "proto/error.h"

#define EXIT_USAGE 2

struct options {
    enum { ACTION_SERVE, ACTION_LIST_DEVICES, ACTION_HELP, ACTION_VERSION } action;
    const char *dir;       /* NULL for the user's */
    const char *device;    /* NULL for the best */
    const char *cache_dir; /* NULL if there is no place for one */
    const char *tune;      /* or NULL */
    uint64_t max_memory;
    uint64_t max_shared; /* 0 for the default */
    uint64_t idle_ms;    /* 0 for never */
    int ready_fd;        /* or -1 */
    bool no_import;
    bool validate;
    char default_cache_dir[PATH_MAX];
};

extern const char options_help[];

bool options_parse(struct options *options, int argc, char **argv, struct error *error);

#endif
