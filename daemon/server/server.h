/* What transports and main() see of the daemon's core. All of it runs on the loop's thread. */
#ifndef CORE_CORE_H
#define CORE_CORE_H

#include <stdio.h>
#include <sys/queue.h>
#include <uv.h>

#include "daemon/core/quota.h"
#include "daemon/gpu/device.h"
#include "daemon/ops/common/tuning.h"

struct server;
struct client;

/* What a daemon that abandons its device tells the one that takes its place. */
struct restart_state {
    uint64_t resets;
    uint64_t first_handle; /* 0 if there was no such daemon */
};

/* What the device had finished at some time. Starts as zeroes. */
struct progress_mark {
    uint64_t submissions, allocations;
};

struct server_settings {
    struct tuning tuning;
    const char *cache_dir; /* NULL for none */
    const char *nng_release;
    struct quotas quotas; /* whose memory is at most the device's */
    struct restart_state past;
    bool no_import, warms_up, holds_clock;
    uint64_t hang_ms; /* the longest that the device may finish nothing, or take to come back */
    uint64_t idle_ms; /* stops after this long with no client and no name; 0 for never */
    /* Each is called at most once: when any warm-up has ended; after a stop, when every accepted
     * request has been answered; and when the device is past recovery. After the last, the core
     * must be stopped, may never drain, and cannot be closed. */
    void (*on_ready)(void *context);
    void (*on_drained)(void *context);
    void (*on_abandoned)(void *context);
    void *context;
};

/* Sets *core even when it fails, since the loop may by then hold handles of it. */
bool server_create(struct server **core, uv_loop_t *loop, struct gpu *gpu,
                   const struct server_settings *settings, struct error *error);
/* Refuses new work, finishes what was accepted, and lets clients collect the results. */
void server_stop(struct server *core);
/* For a daemon that no new client can reach: it stops once the present ones have gone. */
void server_stop_when_unused(struct server *core);
/* Whether the device is idle, has finished something since the call that set *mark, or has work so
 * large that it need not have. */
bool server_made_progress(const struct server *core, struct progress_mark *mark);
bool server_is_abandoned(const struct server *core);
bool server_is_stopping(const struct server *core);
bool server_has_requests(const struct server *core);
struct restart_state server_restart_state(const struct server *core);
void server_write_metrics(const struct server *core, FILE *out);
/* The end, in this order, after the transports have closed. `core` may be NULL. server_end_loop()
 * closes every handle and waits for libuv's threads. */
void server_close(struct server *core);
void server_end_loop(uv_loop_t *loop);
void server_destroy(struct server *core);

/* One request, and the way back for its reply. A transport embeds it in something of its own. */
struct exchange {
    const struct transport *transport;
    const void *bytes; /* they last, unchanged, until the exchange ends */
    size_t size;
    uint64_t unread_bytes; /* of the client's earlier replies that the transport still holds */
    const int
        *descriptor; /* during client_receive() only; -1 for none, NULL if the door has none */
    STAILQ_ENTRY(exchange) link; /* the core's */
};

struct transport {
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
    bool (*prepare_to_sleep)(struct poller *poller);
    SLIST_ENTRY(poller) link; /* the core's */
};
void server_add_poller(struct server *core, struct poller *poller);
/* For how long it pays a client to spin for a reply from this device. */
uint32_t server_client_spin_ns(const struct server *core, bool has_ample_cores);

struct client *client_open(struct server *core, uid_t uid, struct error *error);
/* Counts bytes of messages that the transport holds for the client, until they are let go or the
 * client closes. Returns false if its user is so far past the quota that it should be cut off. */
bool client_hold_bytes(struct client *client, uint64_t bytes);
void client_release_bytes(struct client *client, uint64_t bytes);
/* Answers a request of a connection that client_open() refused. */
void exchange_refuse(struct exchange *exchange, const struct error *error);
void client_receive(struct client *client, struct exchange *exchange);
/* The transport may not use the client again. Its exchanges still end as usual, now or later. */
void client_close(struct client *client);

#endif
