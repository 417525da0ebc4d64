/* vkmilld's options, from its command line and its configuration file. */
#ifndef DAEMON_OPTIONS_H
#define DAEMON_OPTIONS_H

#include <limits.h>
#include <stdint.h>

#include "daemon/core/quota.h"
#include "daemon/directory.h"

#define EXIT_USAGE 2

/* One of the two is above 0 if the option was given. */
struct amount {
    uint64_t count, percent;
};

/* What is not given is zero, NULL or as said. */
struct options {
    bool help, version, list_devices, detach;
    const char *config, *dir, *device, *cache_dir, *tune;
    gid_t group;  /* or NO_GROUP */
    int ready_fd; /* or -1 */
    uint64_t metrics_port;
    struct amount memory, user_memory, client_memory, spare_memory;
    struct amount shared, user_shared, client_shared;
    struct amount clients, user_clients, user_queue_bytes;
    uint64_t user_queue, client_queue;
    uint64_t idle_ms, hang_ms;
    bool warm_up, no_clock_hold, no_import, validate;

    uint64_t given; /* a bit for each option */
    char default_cache_dir[PATH_MAX];
    /* The settings that were taken from the file, as flags, each ending in a zero. */
    char file_flags[PATH_MAX];
    size_t file_flags_size;
};

void options_print_help(void);

/* `restarted` says that --ready-fd has been used, and closed, and that --detach has been done. */
bool options_parse(struct options *options, int argc, char **argv, bool restarted,
                   struct error *error);
/* One setting of the configuration file. It is checked, but yields to the command line's. `seen`
 * starts as 0. */
bool options_configure(struct options *options, uint64_t *seen, const char *name, const char *value,
                       struct error *error);
/* `name` under $`variable`, or else under `fallback` in the home directory. */
bool options_xdg_path(char path[PATH_MAX], const char *variable, const char *fallback,
                      const char *name);

struct quotas options_quotas(const struct options *options, uint64_t device_bytes,
                             uint64_t host_bytes);

#endif
