/* The server's turn of the event loop: it moves all work on, spins while more work is likely, and
 * then lets the loop sleep. */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>
#include <uv.h>

struct server;

/* While the server spins, it asks each transport's poller for requests instead of being woken. */
struct poller {
    /* poll() returns true if anything had come. `now` is from uv_hrtime(). */
    bool (*poll)(struct poller *poller, uint64_t now);
    /* prepare_to_sleep() arranges for the next request to wake the loop. It returns false if one
     * has come already. It may be NULL. */
    bool (*prepare_to_sleep)(struct poller *poller);
    LIST_ENTRY(poller) link; /* for the server's use */
};

struct main_loop {
    LIST_HEAD(, poller) pollers;
    uint64_t moved_at; /* when anything last happened */
    bool is_ready;     /* on_ready() has been called. */
    uv_prepare_t turn;
    uv_idle_t awake;
    uv_timer_t next_deadline, heap_trim;
};

void server_add_poller(struct server *server, struct poller *poller);
/* server_client_spin_ns() returns how long it pays a client to spin for a reply from this device.
 */
uint32_t server_client_spin_ns(const struct server *server, bool has_ample_cores);

/* After loop_start(), the server takes a turn each time that the event loop is about to sleep. */
void loop_start(struct server *server);
/* loop_advance_clients() advances every active client's inbox, and frees the closed clients that
 * have no task left. It returns true if any task moved. */
bool loop_advance_clients(struct server *server);
