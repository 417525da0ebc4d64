/* vkmilld's options, from its command line and its configuration file. */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "daemon/base/directory.h"
#include "daemon/server/settings.h"

#define EXIT_USAGE 2

/* A count or a percentage. Exactly one of them is above 0 if the option was given. */
struct amount {
    uint64_t count, percent;
};

/* An option that was not given is zero or NULL, unless its comment says otherwise. */
struct options {
    bool help, version, list_devices, detach;
    const char *config, *dir, *device, *cache_dir, *tune;
    gid_t group;  /* or NO_GROUP */
    int ready_fd; /* or -1 */
    uint64_t metrics_port;
    struct amount memory, user_memory, client_memory, spare_memory;
    struct amount shared, user_shared, client_shared;
    struct amount spill, user_spill;
    struct amount clients, user_clients, user_queue_bytes;
    uint64_t user_queue, client_queue;
    uint64_t idle_ms, hang_ms;
    bool warm_up, no_clock_hold, no_polling, no_import, validate;

    uint64_t given; /* a bit for each option on the command line */
    char default_cache_dir[PATH_MAX];
    /* The settings from the file, as NUL-terminated flags. A restart passes them on. */
    char file_flags[PATH_MAX];
    size_t file_flags_size;
};

void options_print_help(void);

/* Parses the command line. With `restarted`, it ignores --ready-fd and --detach, which the daemon
 * has already acted on. */
bool options_parse(struct options *options, int argc, char **argv, bool restarted,
                   struct error *error);
/* Checks one setting of the configuration file, and applies it unless the command line has set it.
 * *seen starts as 0, and serves to refuse a setting that comes twice. */
bool options_configure(struct options *options, uint64_t *seen, const char *name, const char *value,
                       struct error *error);
/* Sets `path` to $variable/name, or else to $HOME/fallback/name. Returns false if it cannot. */
bool options_xdg_path(char path[PATH_MAX], const char *variable, const char *fallback,
                      const char *name);

struct quotas options_quotas(const struct options *options, uint64_t device_bytes,
                             uint64_t host_bytes);
