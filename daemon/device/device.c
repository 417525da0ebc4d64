/* A lost device is replaced in this process, and clients keep their connections. A hung device
 * cannot be: Vulkan has no way to end a submission, which could write to a client's memory at any
 * later time. So a hang takes a new process, as does a replacement that fails. */
#include "daemon/device/device.h"

#include <stdlib.h>
#include <sys/param.h>

#include "daemon/base/log.h"
#include "proto/clock.h"
#include "proto/containers.h"

/* All clients' inline data shares this much host memory, and a job waits until its data fits. One
 * job takes at most 32 MiB. */
#define MAX_INLINE_BYTES (UINT64_C(1) << 30)
#define SPARE_INLINE_BYTES (UINT64_C(32) << 20)

/* The hang timer counts ticks, not time, so that a process that was suspended does not look hung.
 */
#define TICKS_TO_HANG 8
/* A stopping daemon waits this long for each polling kernel to end. */
#define POLLING_END_NS (2 * NS_PER_SECOND)

struct recovery {
    struct device_listener listener;
    uv_timer_t hang_timer;
    struct progress_mark seen;
    uint64_t stalled_ticks;

    /* The worker thread that settles or reopens the device owns these fields while it runs. */
    uv_work_t work;
    struct mapping *mappings;
    struct polling *polling; /* the lost device's, and then the new one's */
    bool failed;
    struct error error;
};

static bool has_stuck_job(const struct device *device) {
    return device->polling && polling_is_stuck(device->polling);
}

/* Pipeline builds and imports do not count here: their time depends on the CPU and on the client.
 */
static bool has_pending_work(const struct device *device) {
    return scheduler_is_busy(&device->scheduler) || has_stuck_job(device) ||
           device->allocators[GPU_MEMORY_DEVICE].pending_blocks ||
           device->allocators[GPU_MEMORY_HOST].pending_blocks;
}

static struct progress_mark mark_now(const struct device *device) {
    return (struct progress_mark){device->scheduler.retired,
                                  device->allocators[GPU_MEMORY_DEVICE].finished_blocks +
                                      device->allocators[GPU_MEMORY_HOST].finished_blocks};
}

/* Allocations that end must not hide a submission that does not. */
static bool has_moved(const struct device *device, struct progress_mark *mark) {
    const struct progress_mark before = *mark;
    *mark = mark_now(device);
    bool moved =
        !has_pending_work(device) || mark->submissions != before.submissions ||
        (!scheduler_is_busy(&device->scheduler) && mark->allocations != before.allocations);
    return moved && device_is_ready(device) && !has_stuck_job(device);
}

bool device_made_progress(const struct device *device, struct progress_mark *mark) {
    return has_moved(device, mark);
}

static void lose_contents(struct device *device) {
    const struct device_listener *listener = &device->recovery->listener;
    device->resets++;
    if (device->polling)
        polling_stop(device->polling);
    device->recovery->polling = device->polling;
    device->polling = NULL;
    registry_lose_resident(&device->registry);
    listener->on_lost(listener->batches.context);
    pipelines_pause(device->pipelines);
}

static void abandon(struct device *device, const char *cause) {
    const struct device_listener *listener = &device->recovery->listener;
    log_error("%s", cause);
    if (device_is_ready(device)) {
        struct error error;
        error_set(&error, VKM_DEVICE_LOST, "%s", cause);
        scheduler_lose(&device->scheduler, &error);
        lose_contents(device);
    }
    device->state = DEVICE_ABANDONED;
    device->shared.paused = true;
    scheduler_fail_all(&device->scheduler);
    listener->on_abandoned(listener->batches.context);
}

static void on_hang_tick(uv_timer_t *timer) {
    struct device *device = timer->data;
    struct recovery *recovery = device->recovery;
    if (has_moved(device, &recovery->seen) || device->state == DEVICE_ABANDONED) {
        recovery->stalled_ticks = 0;
        uv_timer_stop(timer);
    } else if (++recovery->stalled_ticks >= TICKS_TO_HANG) {
        struct error cause;
        error_set(&cause, VKM_DEVICE_LOST, "the device %s for %g seconds",
                  device_is_ready(device) ? "hung: it finished nothing" : "has not come back",
                  (double)(device->settings.hang_ms * recovery->stalled_ticks) / TICKS_TO_HANG /
                      1000);
        abandon(device, cause.message);
    }
}

static void watch_for_hang(struct device *device) {
    struct recovery *recovery = device->recovery;
    if ((device_is_ready(device) && !has_pending_work(device)) ||
        device->state == DEVICE_ABANDONED || uv_is_active((uv_handle_t *)&recovery->hang_timer))
        return;
    uint64_t period = howmany(device->settings.hang_ms, TICKS_TO_HANG);
    recovery->seen = mark_now(device);
    uv_timer_start(&recovery->hang_timer, on_hang_tick, period, period);
}

void device_maintain(struct device *device) {
    struct allocator *allocator = &device->allocators[GPU_MEMORY_DEVICE];
    bool is_ready = device_is_ready(device);
    if (is_ready)
        pipelines_trim(device->pipelines, gpu_queue_signalled(device->scheduler.queue));
    bool may_hold_clock = clock_keeper_update(
        &device->clock, device->scheduler.submitted + device->polling_counts.jobs,
        allocator->is_scarce || !is_ready);
    allocator_watch(allocator, may_hold_clock && is_ready);
    watch_for_hang(device);
}

/* The daemon serves every job without polling, so a failure here is only logged. */
static struct polling *create_polling(struct device *device) {
    if (!device->settings.tuning.polling)
        return NULL;
    struct error error;
    struct polling *polling =
        polling_create(device->gpu, device->pipelines, &device->settings.tuning,
                       device->recovery->listener.polling, &device->polling_counts, &error);
    if (!polling)
        log_warning("small jobs will be submitted, since there is no polling kernel: %s",
                    error.message);
    return polling;
}

bool device_advance_polling(struct device *device, uint64_t now) {
    struct error error;
    bool moved = false;
    if (device->polling && !device->scheduler.lost &&
        !polling_advance(device->polling, scheduler_is_busy(&device->scheduler), now, &moved,
                         &error))
        scheduler_lose(&device->scheduler, &error);
    return moved;
}

const char *device_polling_state(const struct device *device) {
    if (device->polling)
        return polling_state(device->polling);
    return device->settings.tuning.polling && device_is_ready(device) ? "failed" : "off";
}

/* recovery_goes_on() abandons the device if the worker thread has failed. It returns false for an
 * abandoned device. */
static bool recovery_goes_on(struct device *device) {
    if (device->state != DEVICE_ABANDONED && device->recovery->failed)
        abandon(device, device->recovery->error.message);
    return device->state != DEVICE_ABANDONED;
}

static void settle(uv_work_t *work) {
    struct device *device = work->data;
    struct recovery *recovery = device->recovery;
    error_set(&recovery->error, VKM_DEVICE_LOST, "cannot wait for the polling kernel");
    recovery->failed = (recovery->polling && !polling_settle(recovery->polling, UINT64_MAX)) ||
                       !gpu_queue_settle(device->scheduler.queue, &recovery->error);
}

static void on_settled(uv_work_t *work, int status) {
    (void)status;
    struct device *device = work->data;
    if (!recovery_goes_on(device))
        return;
    device->state = DEVICE_DRAINING;
    scheduler_fail_all(&device->scheduler);
}

static bool is_drained(struct device *device) {
    bool drained = !device->scheduler.waiter_is_busy && !device->shared.attaching &&
                   !device->shared.freed.count && pipelines_are_idle(device->pipelines) &&
                   !device->clock.is_changing;
    for (int kind = 0; kind < GPU_MEMORY_POOLS; kind++)
        drained &= allocator_drain(&device->allocators[kind]);
    for (const struct buffer *buffer = LIST_FIRST(&device->registry.buffers); drained && buffer;
         buffer = LIST_NEXT(buffer, link))
        drained = !buffer->pins;
    return drained;
}

static void reopen(uv_work_t *work) {
    struct device *device = work->data;
    struct recovery *recovery = device->recovery;
    for (struct mapping *mapping = recovery->mappings; mapping; mapping = mapping->next_to_move)
        mapping_detach(mapping);
    scheduler_close_queue(&device->scheduler);
    polling_destroy(recovery->polling);
    pipelines_unload(device->pipelines);
    recovery->failed = !gpu_reopen(device->gpu, &recovery->error) ||
                       !scheduler_open_queue(&device->scheduler, device->gpu, &recovery->error);
    for (struct mapping *mapping = recovery->mappings; mapping && !recovery->failed;
         mapping = mapping->next_to_move)
        recovery->failed = !mapping_attach(mapping, &recovery->error);
    recovery->polling = recovery->failed ? NULL : create_polling(device);
}

static void on_reopened(uv_work_t *work, int status) {
    (void)status;
    struct device *device = work->data;
    if (!recovery_goes_on(device))
        return;
    LIST_EACH(buffer, &device->registry.buffers, link) {
        if (buffer->mapping)
            buffer->region.place.block = buffer->mapping->block;
    }
    shared_memory_resume(&device->shared);
    pipelines_resume(device->pipelines);
    device->polling = device->recovery->polling;
    device->scheduler.lost = false;
    device->state = DEVICE_READY;
    device->recovery->stalled_ticks = 0;
    log_line("the device is back; resident and named buffers are lost");
}

/* Shared memory is paused, so the mappings outlast the thread even if their buffers are freed. */
static void start_reopening(struct device *device) {
    struct recovery *recovery = device->recovery;
    device->state = DEVICE_REOPENING;
    device->shared.paused = true;
    recovery->mappings = NULL;
    LIST_EACH(buffer, &device->registry.buffers, link) {
        if (buffer->mapping) {
            buffer->mapping->next_to_move = recovery->mappings;
            recovery->mappings = buffer->mapping;
        }
    }
    uv_queue_work(recovery->hang_timer.loop, &recovery->work, reopen, on_reopened);
}

bool device_recover(struct device *device) {
    struct recovery *recovery = device->recovery;
    if (!device->scheduler.lost)
        return false;
    if (device_is_ready(device)) {
        log_error("%s; resetting the device", device->scheduler.loss.message);
        lose_contents(device);
        device->state = DEVICE_SETTLING;
        recovery->stalled_ticks = 0;
        uv_queue_work(recovery->hang_timer.loop, &recovery->work, settle, on_settled);
        return true;
    }
    if (device->state != DEVICE_DRAINING || !is_drained(device))
        return false;
    start_reopening(device);
    return true;
}

struct restart_state device_restart_state(const struct device *device) {
    return (struct restart_state){device->resets, device->registry.first_lost};
}

bool device_init(struct device *device, uv_loop_t *loop, struct gpu *gpu,
                 const struct device_settings *settings, struct device_limits limits,
                 struct restart_state restart, struct device_listener listener,
                 struct error *error) {
    device->gpu = gpu;
    device->settings = *settings;
    device->resets = restart.resets;
    allocator_init(&device->allocators[GPU_MEMORY_DEVICE], loop, gpu, GPU_MEMORY_DEVICE,
                   limits.memory, limits.spare_memory);
    allocator_init(&device->allocators[GPU_MEMORY_HOST], loop, gpu, GPU_MEMORY_HOST,
                   MAX_INLINE_BYTES, SPARE_INLINE_BYTES);
    shared_memory_init(&device->shared, loop, gpu, gpu_info(gpu)->imports && !settings->no_import,
                       limits.shared);
    allocator_init(&device->allocators[GPU_MEMORY_SPILL], loop, gpu, GPU_MEMORY_SPILL, limits.spill,
                   SPARE_INLINE_BYTES);
    spill_memory_init(&device->spill, &device->allocators[GPU_MEMORY_SPILL], device->shared.imports,
                      limits.user_spill);
    registry_init(&device->registry, loop, restart.first_handle, settings->hang_ms);
    struct recovery *recovery = device->recovery = calloc(1, sizeof *recovery);
    if (!recovery)
        return FAIL(error, VKM_NO_MEMORY, "no host memory to start");
    recovery->listener = listener;
    uv_timer_init(loop, &recovery->hang_timer);
    recovery->hang_timer.data = recovery->work.data = device;
    device->pipelines = pipelines_create(loop, gpu, &device->settings.tuning, settings->cache_dir,
                                         settings->warms_up, error);
    if (!device->pipelines || !scheduler_init(&device->scheduler, loop, gpu,
                                              &device->settings.tuning, listener.batches, error))
        return false;
    device->polling = create_polling(device);
    uv_update_time(loop);
    clock_keeper_init(&device->clock, loop, gpu, settings->holds_clock ? ALLOCATOR_SPARE_MS : 0);
    return true;
}

void device_close(struct device *device) {
    scheduler_stop_waiter(&device->scheduler);
    if (device->polling) {
        polling_stop(device->polling);
        device->is_stalled = !polling_settle(device->polling, POLLING_END_NS);
    }
}

void device_finish(struct device *device) {
    scheduler_close_queue(&device->scheduler);
    polling_destroy(device->polling);
    clock_keeper_finish(&device->clock);
    pipelines_destroy(device->pipelines);
    for (int kind = 0; kind < GPU_MEMORY_POOLS; kind++)
        allocator_finish(&device->allocators[kind]);
    free(device->recovery);
}
