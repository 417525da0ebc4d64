/* A lost device is replaced in this process, and clients keep their connections. A hung one cannot
 * be: Vulkan has no way to end a submission, and it could write to a client's memory at any later
 * time. So that takes a new process, as does a replacement that fails. */
#include "daemon/core/task.h"

#include <sys/param.h>

#include "daemon/log.h"

/* Ticks are counted, not time, so that a process that was suspended does not look hung. */
#define TICKS_TO_HANG 8

bool core_has_device(const struct server *core) {
    return core->recovery.state == DEVICE_READY;
}

bool server_is_abandoned(const struct server *core) {
    return core->recovery.state == DEVICE_ABANDONED;
}

/* Builds and imports are left out: how long they take is up to the CPU, and to the client. */
static bool awaits_device(const struct server *core) {
    return scheduler_is_busy(&core->scheduler) || core->memory[GPU_MEMORY_DEVICE].changing ||
           core->memory[GPU_MEMORY_HOST].changing;
}

static struct progress_mark mark_now(const struct server *core) {
    return (struct progress_mark){core->scheduler.retired,
                                  core->memory[GPU_MEMORY_DEVICE].changes +
                                      core->memory[GPU_MEMORY_HOST].changes};
}

/* Allocations that end must not hide a submission that does not. */
static bool has_moved(const struct server *core, struct progress_mark *mark) {
    const struct progress_mark before = *mark;
    *mark = mark_now(core);
    bool moved = !awaits_device(core) || mark->submissions != before.submissions ||
                 (!scheduler_is_busy(&core->scheduler) && mark->allocations != before.allocations);
    return moved && core_has_device(core);
}

/* The ticks that a huge job may take before the timeout starts. */
static uint64_t ticks_of_grace(const struct server *core) {
    const struct scheduler *scheduler = &core->scheduler;
    return core_has_device(core)
               ? scheduler->cost_in_flight / scheduler->pace->patient_cost * TICKS_TO_HANG
               : 0;
}

bool server_made_progress(const struct server *core, struct progress_mark *mark) {
    return has_moved(core, mark) || core->recovery.still_ticks < ticks_of_grace(core);
}

static void forsake_contents(struct server *core) {
    core->recovery.resets++;
    for (struct buffer *buffer = LIST_FIRST(&core->registry.buffers); buffer;
         buffer = LIST_NEXT(buffer, link))
        buffer_lose(buffer);
    for (struct client *client = TAILQ_FIRST(&core->clients); client;
         client = TAILQ_NEXT(client, link))
        client->buffers.device_bytes = 0;
    for (struct user *user = LIST_FIRST(&core->users); user; user = LIST_NEXT(user, link))
        memo_clear(&user->memo);
    core_forget_names(core);
    core_watch_idleness(core);
    pipelines_pause(core->pipelines);
}

static void abandon(struct server *core, const char *cause) {
    log_error("%s", cause);
    if (core_has_device(core)) {
        struct error error;
        error_set(&error, VKM_DEVICE_LOST, "%s", cause);
        scheduler_lose(&core->scheduler, &error);
        forsake_contents(core);
    }
    core->recovery.state = DEVICE_ABANDONED;
    core->sharing.paused = true;
    scheduler_fail_all(&core->scheduler);
    core->settings.on_abandoned(core->settings.context);
}

static void on_tick(uv_timer_t *timer) {
    struct server *core = timer->data;
    struct recovery *recovery = &core->recovery;
    if (has_moved(core, &recovery->seen) || server_is_abandoned(core)) {
        recovery->still_ticks = 0;
        uv_timer_stop(timer);
    } else if (++recovery->still_ticks >= TICKS_TO_HANG + ticks_of_grace(core)) {
        struct error cause;
        error_set(&cause, VKM_DEVICE_LOST, "the device %s for %g seconds",
                  core_has_device(core) ? "hung: it finished nothing" : "has not come back",
                  (double)(core->settings.hang_ms * recovery->still_ticks) / TICKS_TO_HANG / 1000);
        abandon(core, cause.message);
    }
}

void recovery_watch(struct server *core) {
    struct recovery *recovery = &core->recovery;
    bool idle = core_has_device(core) && !awaits_device(core);
    if (idle || server_is_abandoned(core) || uv_is_active((uv_handle_t *)&recovery->watch))
        return;
    uint64_t period = howmany(core->settings.hang_ms, TICKS_TO_HANG);
    recovery->seen = mark_now(core);
    uv_timer_start(&recovery->watch, on_tick, period, period);
}

static void settle(uv_work_t *work) {
    struct server *core = work->data;
    core->recovery.failed = !gpu_queue_settle(core->scheduler.queue, &core->recovery.error);
}

/* Whether the recovery goes on, now that its thread has ended. */
static bool thread_succeeded(struct server *core) {
    if (!server_is_abandoned(core) && core->recovery.failed)
        abandon(core, core->recovery.error.message);
    return !server_is_abandoned(core);
}

static void on_settled(uv_work_t *work, int status) {
    (void)status;
    struct server *core = work->data;
    if (!thread_succeeded(core))
        return;
    core->recovery.state = DEVICE_DRAINING;
    scheduler_fail_all(&core->scheduler);
}

static bool is_drained(struct server *core) {
    bool drained = !core->scheduler.waiter_is_busy && !core->attaching &&
                   !core->sharing.freed.count && pipelines_are_quiet(core->pipelines);
    for (int kind = 0; kind < GPU_MEMORY_POOLS; kind++)
        drained &= memory_drain(&core->memory[kind]) && !core->memory[kind].surveying;
    drained &= !core->warmth.is_changing;
    for (const struct buffer *buffer = LIST_FIRST(&core->registry.buffers); drained && buffer;
         buffer = LIST_NEXT(buffer, link))
        drained = !buffer->uses;
    return drained;
}

static bool replace_device(struct server *core, struct error *error) {
    struct mapping *mappings = core->recovery.mappings;
    for (struct mapping *mapping = mappings; mapping; mapping = mapping->next_to_move)
        mapping_detach(mapping);
    scheduler_finish(&core->scheduler);
    pipelines_unload(core->pipelines);
    if (!gpu_reopen(core->gpu, error) || !scheduler_open_queue(&core->scheduler, core->gpu, error))
        return false;
    for (struct mapping *mapping = mappings; mapping; mapping = mapping->next_to_move) {
        if (!mapping_attach(mapping, error))
            return false;
    }
    return true;
}

static void reopen(uv_work_t *work) {
    struct server *core = work->data;
    core->recovery.failed = !replace_device(core, &core->recovery.error);
}

static void on_reopened(uv_work_t *work, int status) {
    (void)status;
    struct server *core = work->data;
    if (!thread_succeeded(core))
        return;
    for (struct buffer *buffer = LIST_FIRST(&core->registry.buffers); buffer;
         buffer = LIST_NEXT(buffer, link)) {
        if (buffer->mapping)
            buffer->region.place.block = buffer->mapping->block;
    }
    sharing_resume(&core->sharing);
    pipelines_resume(core->pipelines);
    core->scheduler.lost = false;
    core->recovery.state = DEVICE_READY;
    core->recovery.still_ticks = 0;
    log_line("the device is back; resident and named buffers are lost");
}

/* The mappings outlast the thread even if their buffers are freed, since sharing is paused. */
static void start_reopening(struct server *core) {
    struct recovery *recovery = &core->recovery;
    recovery->state = DEVICE_REOPENING;
    core->sharing.paused = true;
    recovery->mappings = NULL;
    for (struct buffer *buffer = LIST_FIRST(&core->registry.buffers); buffer;
         buffer = LIST_NEXT(buffer, link)) {
        if (buffer->mapping) {
            buffer->mapping->next_to_move = recovery->mappings;
            recovery->mappings = buffer->mapping;
        }
    }
    uv_queue_work(core->loop, &recovery->work, reopen, on_reopened);
}

bool recovery_advance(struct server *core) {
    struct recovery *recovery = &core->recovery;
    if (!core->scheduler.lost)
        return false;
    if (recovery->state == DEVICE_READY) {
        log_error("%s; resetting the device", core->scheduler.loss.message);
        forsake_contents(core);
        recovery->state = DEVICE_SETTLING;
        recovery->still_ticks = 0;
        uv_queue_work(core->loop, &recovery->work, settle, on_settled);
        return true;
    }
    if (recovery->state != DEVICE_DRAINING || !is_drained(core))
        return false;
    start_reopening(core);
    return true;
}

void recovery_init(struct server *core) {
    core->recovery.resets = core->settings.past.resets;
    uv_timer_init(core->loop, &core->recovery.watch);
    core->recovery.watch.data = core->recovery.work.data = core;
}
