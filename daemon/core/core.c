#include "daemon/core/task.h"

#include <stdlib.h>
#include <sys/param.h>

#include "daemon/log.h"

/* Host memory for all clients' inline data. Jobs past it wait, and the largest takes 32 MiB. */
#define MAX_STAGING_BYTES (UINT64_C(1) << 30)

const struct error core_stopping = {VKM_STOPPING, "the daemon is shutting down"};

void core_stop(struct core *core) {
    core->stopping = true;
    for (struct client *client = TAILQ_FIRST(&core->clients); client;
         client = TAILQ_NEXT(client, link))
        client_refuse_held(client);
}

static void on_idle(uv_timer_t *timer) {
    struct core *core = timer->data;
    if (!core->stopping)
        log_line("stopping: no client has connected for a while");
    core_stop(core);
}

static bool holds_names(const struct core *core) {
    const struct user *user = LIST_FIRST(&core->users);
    while (user && !user->catalog.count)
        user = LIST_NEXT(user, link);
    return user != NULL;
}

/* Only a client changes the names, so its leaving is the time to look at them. */
static void watch_idleness(struct core *core) {
    if (core->client_count || !core->settings.idle_ms || holds_names(core))
        uv_timer_stop(&core->idle);
    else
        uv_timer_start(&core->idle, on_idle, core->settings.idle_ms, 0);
}

void core_count_client(struct core *core, bool comes) {
    core->client_count = comes ? core->client_count + 1 : core->client_count - 1;
    watch_idleness(core);
}

bool core_create(struct core **result, uv_loop_t *loop, struct gpu *gpu,
                 const struct core_settings *settings, struct error *error) {
    struct core *core = *result = calloc(1, sizeof *core);
    if (!core)
        return FAIL(error, VKM_NO_MEMORY, "no host memory to start");
    core->loop = loop;
    core->gpu = gpu;
    core->settings = *settings;
    core->spare_tasks.size = task_size(STEP_OPERANDS, 1); /* a small job's */
    TAILQ_INIT(&core->clients);
    TAILQ_INIT(&core->active);
    TAILQ_INIT(&core->to_attach);
    memory_init(&core->memory[GPU_MEMORY_DEVICE], loop, gpu, GPU_MEMORY_DEVICE,
                MIN(settings->max_memory, gpu_info(gpu)->memory_size));
    memory_init(&core->memory[GPU_MEMORY_HOST], loop, gpu, GPU_MEMORY_HOST, MAX_STAGING_BYTES);
    sharing_init(&core->sharing, loop, gpu, gpu_info(gpu)->imports && !settings->no_import,
                 settings->max_shared);
    core->pipelines = pipelines_create(loop, gpu, settings->cache_dir, error);
    if (!core->pipelines || !scheduler_init(&core->scheduler, loop, gpu, error))
        return false;

    /* Handles count on from the time in microseconds, so none is ever another connection's, even of
     * an earlier daemon, and each fits the 53 bits of a double. */
    uv_timeval64_t now = {0};
    uv_gettimeofday(&now);
    core->last_handle = (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_usec;
    uv_update_time(loop);
    core->started_ms = uv_now(loop);

    uv_timer_init(loop, &core->idle);
    core->idle.data = core;
    core_start_turns(core);
    watch_idleness(core);
    return true;
}

bool core_close(struct core *core) {
    if (!core)
        return true;
    core_advance_clients(core); /* frees those that the transports have just closed */
    core_forget_names(core);
    scheduler_close(&core->scheduler);
    return !core->scheduler.lost;
}

static void close_handle(uv_handle_t *handle, void *context) {
    (void)context;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

void core_end_loop(uv_loop_t *loop) {
    uv_walk(loop, close_handle, NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
}

void core_destroy(struct core *core) {
    if (!core)
        return;
    scheduler_finish(&core->scheduler);
    pipelines_destroy(core->pipelines);
    for (int kind = 0; kind < GPU_MEMORY_POOLS; kind++)
        memory_finish(&core->memory[kind]);
    spares_clear(&core->spare_tasks);
    free(core);
}
