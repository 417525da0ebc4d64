/* The settings with which the server starts. They do not change afterwards. */
#pragma once

#include "daemon/device/device.h"

/* Quotas say how much one client, one user and all of them together may hold. Each is named after
 * vkmilld's option, less its "max-". */
struct quotas {
    uint64_t memory, user_memory, client_memory, spare_memory; /* bytes of device memory */
    uint64_t shared, user_shared, client_shared;
    uint64_t spill, user_spill;
    uint64_t clients, user_clients;
    uint64_t user_queue, client_queue;
    uint64_t user_queue_bytes;
};

struct server_settings {
    struct device_settings device;
    struct quotas quotas; /* `memory` must not exceed the device's. */
    struct restart_state restart;
    const char *nng_release;
    uint64_t
        idle_ms; /* The server stops after this long with no client and no name; 0 for never. */

    /* The server calls each of these at most once. on_ready() comes when any warm-up has ended.
     * on_drained() comes after a stop, when every accepted request has been answered.
     * on_abandoned() comes when the device is past recovery: the server must then be stopped, may
     * never drain, and cannot be closed. */
    void (*on_ready)(void *context);
    void (*on_drained)(void *context);
    void (*on_abandoned)(void *context);
    void *context;
};
