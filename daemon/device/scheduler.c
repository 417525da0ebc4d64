#include "daemon/device/scheduler.h"

#include <sys/param.h>

#define MIB (UINT64_C(1) << 20)

/* On a fast GPU a full batch takes about 0.1 ms, and `large_job_gate` a third of a millisecond. So
 * a small job waits for little more than one large one, and the device pauses only between jobs
 * that are far longer than the pause. Being woken takes some tens of microseconds, which a short
 * spin saves. */
static const struct pacing gpu_pacing = {.has_bus = true,
                                         .batch_cost = 256 * MIB,
                                         .level_cost = 8 * MIB,
                                         .timeout_cost = 262144 * MIB,
                                         .large_job_gate = 1024 * MIB,
                                         .brief_cost = 1024 * MIB,
                                         .gather_ns = 10000,
                                         .busy_spin_ns = 2000000,
                                         .idle_spin_ns = 200000,
                                         .client_spin_ns = 100000,
                                         .ample_client_spin_ns = 2000000};
/* A CPU device needs the cores itself. */
static const struct pacing cpu_pacing = {.batch_cost = 4 * MIB,
                                         .level_cost = MIB / 8,
                                         .timeout_cost = 256 * MIB,
                                         .large_job_gate = 16 * MIB,
                                         .brief_cost = 4 * MIB,
                                         .busy_spin_ns = 20000,
                                         .idle_spin_ns = 20000,
                                         .client_spin_ns = 10000,
                                         .ample_client_spin_ns = 10000};

static struct batch *batch_of(struct scheduler *scheduler, uint64_t number) {
    return &scheduler->batches[number % GPU_QUEUE_DEPTH];
}

void scheduler_lose(struct scheduler *scheduler, const struct error *cause) {
    if (scheduler->lost)
        return;
    scheduler->lost = true;
    scheduler->loss = *cause;
    scheduler->loss.status = VKM_DEVICE_LOST;
}

void scheduler_fail_all(struct scheduler *scheduler) {
    const struct batch_listener *listener = &scheduler->listener;
    const struct batch_outcome failure = {.error = &scheduler->loss};
    while (scheduler_is_busy(scheduler))
        listener->on_end(listener->context, batch_of(scheduler, ++scheduler->retired), &failure);
    scheduler->cost_in_flight = 0;
    while (scheduler->batcher.waiting) {
        struct batch *batch = batch_of(scheduler, scheduler->retired = ++scheduler->submitted);
        batcher_take(&scheduler->batcher, scheduler->pacing->batch_cost, true, batch);
        listener->on_end(listener->context, batch, &failure);
    }
}

static void retire(struct scheduler *scheduler, uint64_t finished) {
    while (scheduler->retired < finished && scheduler_is_busy(scheduler)) {
        uint64_t number = ++scheduler->retired;
        scheduler->gathering_since = uv_hrtime();
        const struct batch *batch = batch_of(scheduler, number);
        struct batch_outcome outcome = {.statuses = gpu_queue_statuses(scheduler->queue, number),
                                        .ended_at = scheduler->gathering_since,
                                        .submitted_at =
                                            scheduler->timed_at[number % GPU_QUEUE_DEPTH]};
        if (outcome.submitted_at && scheduler->uses_timestamps)
            outcome.gpu_ns = gpu_queue_nanoseconds(scheduler->queue, number);
        else if (outcome.submitted_at)
            outcome.gpu_ns = outcome.ended_at - MAX(outcome.submitted_at, scheduler->last_ended_at);
        scheduler->last_ended_at = outcome.ended_at;
        scheduler->cost_in_flight -= batch->cost;
        scheduler->listener.on_end(scheduler->listener.context, batch, &outcome);
    }
}

bool scheduler_poll(struct scheduler *scheduler) {
    if (!scheduler_is_busy(scheduler) || scheduler->lost)
        return false;
    struct error error;
    uint64_t finished = 0, before = scheduler->retired;
    if (gpu_queue_poll(scheduler->queue, &finished, &error))
        retire(scheduler, finished);
    else
        scheduler_lose(scheduler, &error);
    return scheduler->retired != before;
}

bool scheduler_prepare_to_sleep(struct scheduler *scheduler) {
    struct error error;
    if (scheduler->gathering) /* No event marks the end of gathering. */
        return false;
    if (!scheduler_is_busy(scheduler) || scheduler->waiter_is_busy || scheduler->lost)
        return true;
    uint64_t oldest = scheduler->retired + 1;
    if (!gpu_queue_make_waitable(scheduler->queue, &oldest, &error)) {
        scheduler_lose(scheduler, &error);
        return false;
    }
    scheduler->waiter_is_busy = true;
    scheduler->awaited = oldest;
    uv_sem_post(&scheduler->to_wait_for);
    return true;
}

static void on_wake(uv_async_t *wake) {
    struct scheduler *scheduler = wake->data;
    scheduler->waiter_is_busy = false;
    if (atomic_exchange(&scheduler->wait_failed, false))
        scheduler_lose(scheduler, &scheduler->wait_error);
    if (!scheduler->lost)
        retire(scheduler, scheduler->finished);
}

static void wait_for_submissions(void *context) {
    struct scheduler *scheduler = context;
    for (;;) {
        uv_sem_wait(&scheduler->to_wait_for);
        if (scheduler->quit)
            return;
        uint64_t finished = 0;
        if (gpu_queue_wait(scheduler->queue, scheduler->awaited, &finished, &scheduler->wait_error))
            scheduler->finished = finished;
        else
            scheduler->wait_failed = true;
        uv_async_send(&scheduler->wake);
    }
}

static void submit(struct scheduler *scheduler, const struct batch *batch) {
    struct gpu_job jobs[GPU_BATCH_JOBS];
    struct gpu_submission submission = {.jobs = jobs,
                                        .count = batch->count,
                                        .brief = batch->cost <= scheduler->pacing->brief_cost,
                                        .follows = batch->follows > scheduler->retired};
    uint64_t now = scheduler->gathering_since = uv_hrtime();
    bool timed = scheduler->listener.on_submit(scheduler->listener.context, batch, now);
    submission.timed = timed && scheduler->uses_timestamps;
    for (uint32_t i = 0; i < batch->count; i++)
        jobs[i] = batch->jobs[i]->work;
    /* A timed batch waits for the batch before, or its time would include the end of that one. */
    submission.follows |= submission.timed && scheduler_is_busy(scheduler);
    uint64_t number = ++scheduler->submitted;
    scheduler->timed_at[number % GPU_QUEUE_DEPTH] = timed ? now : 0;
    struct error error;
    /* Any failure counts as a loss, even a lack of memory: queued jobs rely on this batch having
     * zeroed new buffers. */
    if (!gpu_queue_submit(scheduler->queue, number, &submission, &error))
        scheduler_lose(scheduler, &error);
    scheduler->cost_in_flight += batch->cost;
    scheduler->dispatches += gpu_queue_dispatches(scheduler->queue);
    if (batch->count > scheduler->largest_batch)
        scheduler->largest_batch = batch->count;
}

bool scheduler_feed(struct scheduler *scheduler) {
    const struct pacing *pacing = scheduler->pacing;
    bool fed = false;
    scheduler->gathering = false;
    while (scheduler->batcher.waiting && !scheduler->lost &&
           scheduler->submitted - scheduler->retired < GPU_QUEUE_DEPTH) {
        scheduler->gathering = scheduler_is_busy(scheduler) &&
                               uv_hrtime() - scheduler->gathering_since < pacing->gather_ns;
        if (scheduler->gathering)
            break;
        struct batch *batch = batch_of(scheduler, scheduler->submitted + 1);
        batcher_take(&scheduler->batcher, pacing->batch_cost,
                     scheduler->cost_in_flight <= pacing->large_job_gate, batch);
        if (batch->count == 0)
            break;
        submit(scheduler, batch);
        fed = true;
    }
    return fed;
}

bool scheduler_open_queue(struct scheduler *scheduler, struct gpu *gpu, struct error *error) {
    scheduler->queue = gpu_queue_create(gpu, scheduler->submitted, error);
    return scheduler->queue != NULL;
}

bool scheduler_init(struct scheduler *scheduler, uv_loop_t *loop, struct gpu *gpu,
                    bool uses_timestamps, struct batch_listener listener, struct error *error) {
    scheduler->listener = listener;
    scheduler->uses_timestamps = uses_timestamps;
    scheduler->pacing =
        gpu_info(gpu)->traits.device_class == GPU_CLASS_CPU ? &cpu_pacing : &gpu_pacing;
    scheduler->batcher.level_cost = scheduler->pacing->level_cost;
    if (!scheduler_open_queue(scheduler, gpu, error))
        return false;
    int result = uv_async_init(loop, &scheduler->wake, on_wake);
    scheduler->wake.data = scheduler;
    if (result == 0)
        result = uv_sem_init(&scheduler->to_wait_for, 0);
    if (result == 0) {
        result = uv_thread_create(&scheduler->waiter, wait_for_submissions, scheduler);
        if (result != 0)
            uv_sem_destroy(&scheduler->to_wait_for);
    }
    scheduler->has_waiter = result == 0;
    return result == 0 || FAIL(error, VKM_FAILED, "cannot start a thread: %s", uv_strerror(result));
}

void scheduler_stop_waiter(struct scheduler *scheduler) {
    if (!scheduler->has_waiter)
        return;
    scheduler->quit = true;
    uv_sem_post(&scheduler->to_wait_for);
    uv_thread_join(&scheduler->waiter);
    uv_sem_destroy(&scheduler->to_wait_for);
    scheduler->has_waiter = false;
}

void scheduler_close_queue(struct scheduler *scheduler) {
    gpu_queue_destroy(scheduler->queue);
    scheduler->queue = NULL;
}
