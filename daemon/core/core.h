/* What transports and main() see of the daemon's core. All of it runs on the loop's thread. */
#ifndef CORE_CORE_H
#define CORE_CORE_H

#include <sys/queue.h>
#include <uv.h>

#include "daemon/gpu/device.h"
#include "daemon/ops/tuning.h"

struct core;
struct client;

struct core_settings {
    struct tuning tuning;
    const char *cache_dir; /* NULL for none */
    uint64_t max_memory, max_shared;
    bool no_import;
    uint64_t idle_ms; /* stops after this long with no client and no name; 0 for never */
    /* Called once, after a stop, when every accepted request has been answered. */
    void (*on_drained)(void *context);
    void *context;
};

/* Sets *core even when it fails, since the loop may by then hold handles of it. */
bool core_create(struct core **core, uv_loop_t *loop, struct gpu *gpu,
                 const struct core_settings *settings, struct error *error);
/* Refuses new requests, and finishes the accepted ones. */
void core_stop(struct core *core);
/* The end, in this order, after the transports have closed. `core` may be NULL. core_close()
 * returns false if the device was lost. core_end_loop() closes every handle and waits for libuv's
 * threads. */
bool core_close(struct core *core);
void core_end_loop(uv_loop_t *loop);
void core_destroy(struct core *core);

/* One request, and the way back for its reply. A transport embeds it in something of its own. */
struct exchange {
    const struct door *door;
    const void *bytes; /* they last, unchanged, until the exchange ends */
    size_t size;
    uint64_t unread_bytes; /* of the client's earlier replies that the transport still holds */
    const int
        *descriptor; /* during client_receive() only; -1 for none, NULL if the door has none */
    STAILQ_ENTRY(exchange) link; /* the core's */
};

struct door {
    /* Memory for the reply, which any thread may fill. Without any, the transport ends the
     * connection and returns NULL. */
    void *(*reserve)(struct exchange *exchange, size_t size);
    /* Each ends the exchange: with the reserved reply, or with none. */
    void (*send)(struct exchange *exchange);
    void (*drop)(struct exchange *exchange);
};

/* While it is busy the loop spins, and asks each transport for news in place of being woken. */
struct poller {
    /* Returns whether there was any. `now` is of uv_hrtime(). */
    bool (*poll)(struct poller *poller, uint64_t now);
    /* Sees to it that news wakes the loop. Returns false if some has come already. May be NULL. */
    bool (*doze)(struct poller *poller);
    SLIST_ENTRY(poller) link; /* the core's */
};
void core_add_poller(struct core *core, struct poller *poller);
/* For how long it pays a client to spin for a reply from this device. */
uint32_t core_client_spin_ns(const struct core *core);

/* NULL for want of memory. */
struct client *client_open(struct core *core, uid_t uid);
void client_receive(struct client *client, struct exchange *exchange);
/* The transport may not use the client again. Its exchanges still end as usual, now or later. */
void client_close(struct client *client);

#endif
