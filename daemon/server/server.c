#include "daemon/server/server.h"

#include <stdlib.h>

#include "daemon/server/commands/run.h"
#include "daemon/server/job.h"
#include "daemon/server/polled.h"
#include "daemon/stats/metrics.h"

static void on_device_lost(void *context) {
    struct server *server = context;
    clients_forget_device(&server->clients);
    stop_watch_idleness(server);
}

static void on_device_abandoned(void *context) {
    const struct server *server = context;
    server->settings.on_abandoned(server->settings.context);
}

bool server_create(struct server **result, uv_loop_t *loop, struct gpu *gpu,
                   const struct server_settings *settings, struct error *error) {
    struct server *server = *result = calloc(1, sizeof *server);
    if (!server)
        return FAIL(error, VKM_NO_MEMORY, "no host memory to start");
    server->loop = loop;
    server->settings = *settings;
    server->free_tasks.size =
        run_handler.size + job_array_bytes(STEP_OPERANDS, 1); /* a small job */
    TAILQ_INIT(&server->clients.all);
    TAILQ_INIT(&server->clients.active);
    TAILQ_INIT(&server->to_attach);
    const struct quotas *quotas = &settings->quotas;
    const struct device_limits limits = {quotas->memory, quotas->spare_memory, quotas->shared,
                                         quotas->spill, quotas->user_spill};
    const struct device_listener listener = {{job_on_submit, job_on_end, server},
                                             {polled_on_return, server},
                                             on_device_lost,
                                             on_device_abandoned};
    if (!device_init(&server->device, loop, gpu, &settings->device, limits, settings->restart,
                     listener, error))
        return false;
    counters_start(&server->counters, uv_now(loop));
    stop_init(server);
    loop_start(server);
    return true;
}

const struct device *server_device(const struct server *server) {
    return &server->device;
}

bool server_has_requests(const struct server *server) {
    return server->counters.tasks != 0;
}

void server_write_metrics(const struct server *server, FILE *out) {
    metrics_write(out, &server->counters, &server->device, server->settings.quotas.clients);
}

void server_close(struct server *server) {
    if (!server)
        return;
    loop_advance_clients(server); /* This frees the clients that the transports have just closed. */
    clients_forget_device(&server->clients);
    device_close(&server->device);
}

static void close_handle(uv_handle_t *handle, void *context) {
    (void)context;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

void server_end_loop(uv_loop_t *loop) {
    uv_walk(loop, close_handle, NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
}

void server_destroy(struct server *server) {
    if (!server)
        return;
    device_finish(&server->device);
    free_list_clear(&server->free_tasks);
    free(server);
}
