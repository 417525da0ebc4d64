/* Stopping the server, on request or when it has been idle. A server that is stopping takes no new
 * work, but finishes what it took and lets clients collect the results. */
#pragma once

#include <uv.h>

#include "proto/request.h"

struct client;
struct server;

struct stop {
    bool is_stopping;
    bool is_drained;        /* The stop has nothing left to wait for. */
    bool is_unreachable;    /* No new client can connect. */
    uint64_t collecting_ms; /* the time since the stop in which no job was left to run */
    uv_timer_t idle, collecting;
};

extern const struct error stop_error;

void server_stop(struct server *server);
/* server_stop_when_unused() stops a server that no new client can reach, once its clients have
 * gone. */
void server_stop_when_unused(struct server *server);
bool server_is_stopping(const struct server *server);

void stop_init(struct server *server);
/* stop_watch_idleness() restarts or stops the idle timer, after a change to the clients or names.
 */
void stop_watch_idleness(struct server *server);
/* The loop calls stop_check_drained() on each turn. It calls on_drained() when that is due. */
void stop_check_drained(struct server *server);
/* stop_admits() is true unless the server is stopping and no longer takes such a request. */
bool stop_admits(const struct server *server, const struct request *request);
/* stop_refuse_held() fails the client's held tasks, since what they wait for will not be accepted.
 */
void stop_refuse_held(struct client *client);
