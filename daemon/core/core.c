#include "daemon/core/task.h"

#include <stdlib.h>

#include "daemon/heap.h"
#include "daemon/log.h"

/* Host memory for all clients' inline data. Jobs past it wait, and the largest takes 32 MiB. */
#define MAX_STAGING_BYTES (UINT64_C(1) << 30)
#define SPARE_STAGING_BYTES (UINT64_C(32) << 20)

/* Giving back the heap's free pages can take milliseconds, so it waits for this long a lull. */
#define LULL_MS 1000

static void on_idle(uv_timer_t *timer) {
    struct server *core = timer->data;
    if (!core->stopping)
        log_line("stopping: no client %s", core->is_unreachable ? "is left, and none can connect"
                                                                : "has connected for a while");
    server_stop(core);
}

static void on_lull(uv_timer_t *timer) {
    struct server *core = timer->data;
    if (core->task_count || uv_hrtime() - core->moved_at < LULL_MS * UINT64_C(1000000))
        return;
    heap_trim();
    uv_timer_stop(timer);
}

void core_tidy_soon(struct server *core) {
    uv_timer_start(&core->lull, on_lull, LULL_MS, LULL_MS);
}

static bool holds_names(const struct server *core) {
    const struct user *user = LIST_FIRST(&core->users);
    while (user && !user->catalog.count)
        user = LIST_NEXT(user, link);
    return user != NULL;
}

void server_stop_when_unused(struct server *core) {
    core->is_unreachable = true;
    core_watch_idleness(core);
}

void core_watch_idleness(struct server *core) {
    if (core->is_unreachable && !core->client_count)
        uv_timer_start(&core->idle, on_idle, 0, 0);
    else if (core->client_count || !core->settings.idle_ms || holds_names(core))
        uv_timer_stop(&core->idle);
    else
        uv_timer_start(&core->idle, on_idle, core->settings.idle_ms, 0);
}

bool server_has_requests(const struct server *core) {
    return core->task_count != 0;
}

struct restart_state server_restart_state(const struct server *core) {
    uint64_t earlier = core->settings.past.first_handle;
    return (struct restart_state){core->recovery.resets, earlier ? earlier : core->first_handle};
}

bool server_create(struct server **result, uv_loop_t *loop, struct gpu *gpu,
                   const struct server_settings *settings, struct error *error) {
    struct server *core = *result = calloc(1, sizeof *core);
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
                settings->quotas.memory, settings->quotas.spare_memory);
    memory_init(&core->memory[GPU_MEMORY_HOST], loop, gpu, GPU_MEMORY_HOST, MAX_STAGING_BYTES,
                SPARE_STAGING_BYTES);
    sharing_init(&core->sharing, loop, gpu, gpu_info(gpu)->imports && !settings->no_import,
                 settings->quotas.shared);
    core->pipelines = pipelines_create(loop, gpu, &core->settings.tuning, settings->cache_dir,
                                       settings->warms_up, error);
    if (!core->pipelines || !scheduler_init(&core->scheduler, loop, gpu, &core->meters, error))
        return false;

    /* Handles count on from the time in microseconds, so none is ever another connection's, even of
     * an earlier daemon, and each fits the 53 bits of a double. */
    uv_timeval64_t now = {0};
    uv_gettimeofday(&now);
    core->last_handle =
        PROTO_MAX_CHOSEN_HANDLE + (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_usec;
    core->first_handle = core->last_handle;
    core->registry.first_lost = settings->past.first_handle;
    core->registry.end_lost = settings->past.first_handle ? core->first_handle : 0;
    uv_update_time(loop);
    core->started_ms = core->meters.older_ms = core->meters.newer_ms = uv_now(loop);
    core->now = uv_hrtime();

    uv_timer_init(loop, &core->idle);
    uv_timer_init(loop, &core->lull);
    uv_timer_init(loop, &core->ageing);
    uv_timer_init(loop, &core->collecting);
    core->idle.data = core->lull.data = core->ageing.data = core->collecting.data = core;
    warmth_init(&core->warmth, loop, gpu, settings->holds_clock ? MEMORY_SPARE_MS : 0);
    recovery_init(core);
    core_start_turns(core);
    core_watch_idleness(core);
    return true;
}

void server_close(struct server *core) {
    if (!core)
        return;
    core_advance_clients(core); /* frees those that the transports have just closed */
    core_forget_names(core);
    scheduler_close(&core->scheduler);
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

void server_destroy(struct server *core) {
    if (!core)
        return;
    scheduler_finish(&core->scheduler);
    warmth_finish(&core->warmth);
    pipelines_destroy(core->pipelines);
    for (int kind = 0; kind < GPU_MEMORY_POOLS; kind++)
        memory_finish(&core->memory[kind]);
    spares_clear(&core->spare_tasks);
    free(core);
}
