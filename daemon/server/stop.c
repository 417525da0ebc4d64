#include "daemon/server/stop.h"

#include "daemon/base/log.h"
#include "daemon/server/task.h"
#include "proto/containers.h"

/* All clients together have this long to collect their results, from the end of the last job. */
#define COLLECTING_MS 30000
#define TICK_MS 100

const struct error stop_error = {VKM_STOPPING, "the daemon is shutting down"};

void stop_refuse_held(struct client *client) {
    TAILQ_EACH_SAFE(task, &client->held, waiting_link)
        task_fail(task, &stop_error);
    TAILQ_INIT(&client->held);
}

static void refuse_all_held(struct server *server) {
    TAILQ_EACH(client, &server->clients.all, link)
        stop_refuse_held(client);
}

static bool awaits_collection(const struct server *server) {
    uint64_t now = uv_now(server->loop);
    const struct client *client = TAILQ_FIRST(&server->clients.all);
    while (client && (client->closed || now >= client->next_piece_due_ms))
        client = TAILQ_NEXT(client, link);
    return server->stop.collecting_ms < COLLECTING_MS &&
           (client || !LIST_EMPTY(&server->device.registry.temporaries));
}

/* The tick also wakes the loop, which then calls stop_check_drained(). */
static void on_tick(uv_timer_t *timer) {
    struct server *server = timer->data;
    server->stop.collecting_ms += server->run_count ? 0 : TICK_MS;
    if (!awaits_collection(server))
        refuse_all_held(server);
}

void server_stop(struct server *server) {
    if (!server->stop.is_stopping)
        uv_timer_start(&server->stop.collecting, on_tick, TICK_MS, TICK_MS);
    server->stop.is_stopping = true;
    refuse_all_held(server);
}

bool server_is_stopping(const struct server *server) {
    return server->stop.is_stopping;
}

void stop_check_drained(struct server *server) {
    struct stop *stop = &server->stop;
    if (!stop->is_stopping || stop->is_drained || server->counters.tasks ||
        server->device.scheduler.lost || awaits_collection(server))
        return;
    stop->is_drained = true;
    server->settings.on_drained(server->settings.context);
}

bool stop_admits(const struct server *server, const struct request *request) {
    const struct stop *stop = &server->stop;
    return !stop->is_stopping || ((request->continues || request->command == COMMAND_FREE) &&
                                  !stop->is_drained && stop->collecting_ms < COLLECTING_MS);
}

static void on_idle(uv_timer_t *timer) {
    struct server *server = timer->data;
    if (!server->stop.is_stopping)
        log_line("stopping: no client %s", server->stop.is_unreachable
                                               ? "is left, and none can connect"
                                               : "has connected for a while");
    server_stop(server);
}

void stop_watch_idleness(struct server *server) {
    uint64_t clients = server->counters.clients, idle_ms = server->settings.idle_ms;
    if (server->stop.is_unreachable && !clients)
        uv_timer_start(&server->stop.idle, on_idle, 0, 0);
    else if (clients || !idle_ms || clients_hold_names(&server->clients))
        uv_timer_stop(&server->stop.idle);
    else
        uv_timer_start(&server->stop.idle, on_idle, idle_ms, 0);
}

void server_stop_when_unused(struct server *server) {
    server->stop.is_unreachable = true;
    stop_watch_idleness(server);
}

void stop_init(struct server *server) {
    uv_timer_init(server->loop, &server->stop.idle);
    uv_timer_init(server->loop, &server->stop.collecting);
    server->stop.idle.data = server->stop.collecting.data = server;
    stop_watch_idleness(server);
}
