#include "daemon/device/scheduler.h"

#include <sys/param.h>

/* Timestamps take a few microseconds, so of the batches of whole jobs only one in this many gets
 * them for the batcher's sake. */
#define SAMPLING 8
/* A slice is at least this many times as long as slices are delayed. */
#define DELAYS_PER_SLICE 2
/* This many workgroups that reduce or count keep a multiprocessor or a CPU's core busy. */
#define GROUPS_PER_MULTIPROCESSOR 4
#define GROUPS_PER_CORE 2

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
    while (scheduler_is_busy(scheduler)) {
        const struct batch *batch = batch_of(scheduler, ++scheduler->retired);
        if (!batch->is_slice || batcher_end_slice(&scheduler->batcher, batch->jobs[0]))
            listener->on_end(listener->context, batch, &failure);
    }
    for (struct batch batch = {.count = 1}; (batch.jobs[0] = batcher_next(&scheduler->batcher));) {
        batcher_withdraw(&scheduler->batcher, batch.jobs[0]);
        listener->on_end(listener->context, &batch, &failure);
    }
}

static struct gpu_place state_place(const struct scheduler *scheduler, const struct job *job) {
    return (struct gpu_place){scheduler->slots, (job->slot - 1U) * sizeof(struct lasting_state)};
}

static struct lasting_state *state_of(const struct scheduler *scheduler, const struct job *job) {
    return (struct lasting_state *)(scheduler->slots->bytes + state_place(scheduler, job).offset);
}

static uint64_t predicted_ns(const struct scheduler *scheduler, const struct batch *batch) {
    return batch->ns + batch->levels * scheduler->pacing->level_ns;
}

/* predicted_until() returns the time for the batches in flight up to the given one. */
static uint64_t predicted_until(struct scheduler *scheduler, uint64_t last) {
    uint64_t ns = 0;
    for (uint64_t number = scheduler->retired + 1; number <= last; number++)
        ns += predicted_ns(scheduler, batch_of(scheduler, number));
    return ns;
}

/* oldest_began_at() returns when the oldest batch in flight began, as far as the host can tell. */
static uint64_t oldest_began_at(const struct scheduler *scheduler) {
    return MAX(scheduler->timings[(scheduler->retired + 1) % GPU_QUEUE_DEPTH].submitted_at,
               scheduler->last_ended_at);
}

/* While another program uses the GPU, each submission waits for that program's turn to end. The
 * mean of such delays rises slowly, so that a pause of the host's does not count for much. */
static void note_delay(struct scheduler *scheduler, uint64_t ns) {
    const struct pacing *pacing = scheduler->pacing;
    uint64_t mean = scheduler->delay_ns;
    uint64_t most = MIN(MAX(2 * mean, pacing->in_company.slice_ns), pacing->alone.slice_ns);
    scheduler->delay_ns = (7 * mean + MIN(ns, most)) / 8;
}

/* report() tells the listener of a batch that has ended, unless its job has further slices. */
static void report(struct scheduler *scheduler, uint64_t number, uint64_t host_ns) {
    const struct batch *batch = batch_of(scheduler, number);
    const struct timing *timing = &scheduler->timings[number % GPU_QUEUE_DEPTH];
    struct job *first = batch->jobs[0];
    uint64_t ns = scheduler->uses_timestamps && (timing->for_listener || timing->for_batcher)
                      ? gpu_queue_nanoseconds(scheduler->queue, number)
                      : host_ns;
    struct batch_outcome outcome = {.statuses = gpu_queue_statuses(scheduler->queue, number),
                                    .ended_at = scheduler->last_ended_at,
                                    .submitted_at = timing->for_listener ? timing->submitted_at : 0,
                                    .gpu_ns = timing->for_listener ? ns : 0};
    uint32_t status = first->slot ? state_of(scheduler, first)->status : outcome.statuses[0];
    if (timing->for_batcher && !status) { /* After a fault, kernels return at once. */
        batcher_learn(&scheduler->batcher, batch, ns);
        note_delay(scheduler, host_ns - MIN(ns, host_ns));
    }
    if (batch->is_slice) {
        outcome.statuses = &status;
        outcome.gpu_ns = first->gpu_ns += outcome.gpu_ns;
        outcome.submitted_at = first->submitted_at =
            first->submitted_at ? first->submitted_at : outcome.submitted_at;
        if (!batcher_end_slice(&scheduler->batcher, first))
            return;
    }
    scheduler->listener.on_end(scheduler->listener.context, batch, &outcome);
}

/* Batches that are found finished together share their time as they were predicted to. */
static void retire(struct scheduler *scheduler, uint64_t finished) {
    finished = MIN(finished, scheduler->submitted);
    if (finished <= scheduler->retired)
        return;
    uint64_t now = uv_hrtime();
    double pace =
        (double)(now - oldest_began_at(scheduler)) / (double)predicted_until(scheduler, finished);
    scheduler->gathering_since = scheduler->last_ended_at = now;
    while (scheduler->retired < finished) {
        uint64_t number = ++scheduler->retired;
        report(scheduler, number,
               (uint64_t)(pace * (double)predicted_ns(scheduler, batch_of(scheduler, number))));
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

/* slice_of() returns the work of a batch whose job has several slices. */
static struct gpu_job slice_of(struct scheduler *scheduler, const struct batch *batch) {
    const struct job *job = batch->jobs[0];
    if (!batch_resumes(batch))
        state_of(scheduler, job)->status = 0;
    return slice_work(&job->work, &batch->slice, state_place(scheduler, job),
                      scheduler->slice_commands);
}

static void submit(struct scheduler *scheduler, const struct batch *batch, uint64_t now) {
    struct gpu_job jobs[GPU_BATCH_JOBS];
    struct gpu_submission submission = {.jobs = jobs,
                                        .count = batch->count,
                                        .bus_bytes = scheduler->bus_bytes,
                                        .brief = predicted_ns(scheduler, batch) <=
                                                 scheduler->pacing->brief_ns,
                                        .follows = batch->follows > scheduler->retired};
    scheduler->gathering_since = now;
    struct timing timing = {
        .submitted_at = now,
        .for_listener = scheduler->listener.on_submit(scheduler->listener.context, batch, now)};
    timing.for_batcher = batcher_can_learn(&scheduler->batcher, batch) &&
                         (!scheduler->uses_timestamps || timing.for_listener ||
                          batch->jobs[0]->slot || scheduler->measurable_batches++ % SAMPLING == 0);
    submission.timed = scheduler->uses_timestamps && (timing.for_listener || timing.for_batcher);
    for (uint32_t i = 0; i < batch->count; i++)
        jobs[i] = batch->jobs[i]->slot ? slice_of(scheduler, batch) : batch->jobs[i]->work;
    /* A timed batch waits for the batch before, or its time would include the end of that one. */
    submission.follows |= submission.timed && scheduler_is_busy(scheduler);
    uint64_t number = ++scheduler->submitted;
    scheduler->timings[number % GPU_QUEUE_DEPTH] = timing;
    struct error error;
    /* Any failure counts as a loss, even a lack of memory: queued jobs rely on this batch having
     * zeroed new buffers. */
    if (!gpu_queue_submit(scheduler->queue, number, &submission, &error))
        scheduler_lose(scheduler, &error);
    scheduler->dispatches += gpu_queue_dispatches(scheduler->queue);
    if (batch->count > scheduler->largest_batch)
        scheduler->largest_batch = batch->count;
}

static struct backlog backlog_at(struct scheduler *scheduler, uint64_t now) {
    struct backlog backlog = {.ns = predicted_until(scheduler, scheduler->submitted),
                              .least_slice_ns = DELAYS_PER_SLICE * scheduler->delay_ns};
    backlog.ns -= MIN(backlog.ns, now - oldest_began_at(scheduler));
    for (uint64_t number = scheduler->retired + 1; number <= scheduler->submitted; number++)
        backlog.slices += batch_of(scheduler, number)->is_slice;
    return backlog;
}

bool scheduler_feed(struct scheduler *scheduler) {
    bool fed = false;
    scheduler->gathering = false;
    while (scheduler->batcher.waiting && !scheduler->lost &&
           scheduler->submitted - scheduler->retired < GPU_QUEUE_DEPTH) {
        uint64_t now = uv_hrtime();
        scheduler->gathering = scheduler_is_busy(scheduler) &&
                               now - scheduler->gathering_since < scheduler->pacing->gather_ns;
        if (scheduler->gathering)
            break;
        struct batch *batch = batch_of(scheduler, scheduler->submitted + 1);
        batcher_take(&scheduler->batcher, now, backlog_at(scheduler, now), batch);
        if (batch->count == 0)
            break;
        submit(scheduler, batch, now);
        fed = true;
    }
    return fed;
}

/* Kernels read the status word, so the slots lie in the device's mapped memory if that has room. */
bool scheduler_open_queue(struct scheduler *scheduler, struct gpu *gpu, struct error *error) {
    const uint64_t size = BATCHER_SLOTS * sizeof(struct lasting_state);
    scheduler->gpu = gpu;
    scheduler->queue = gpu_queue_create(gpu, scheduler->submitted, error);
    if (!scheduler->queue)
        return false;
    scheduler->slots = gpu_block_create(gpu, GPU_MEMORY_WINDOW, size, error);
    if (!scheduler->slots)
        scheduler->slots = gpu_block_create(gpu, GPU_MEMORY_HOST, size, error);
    return scheduler->slots != NULL;
}

/* The tuning suits the largest device of its class, which a small one would take long to match. */
static uint32_t groups_that_fill(const struct gpu *gpu, const struct tuning *tuning) {
    const struct gpu_info *info = gpu_info(gpu);
    uint32_t groups = info->traits.device_class == GPU_CLASS_CPU
                          ? GROUPS_PER_CORE * uv_available_parallelism()
                          : GROUPS_PER_MULTIPROCESSOR * info->multiprocessors;
    return groups ? MIN(groups, tuning->count_groups) : tuning->count_groups;
}

bool scheduler_init(struct scheduler *scheduler, uv_loop_t *loop, struct gpu *gpu,
                    const struct tuning *tuning, struct batch_listener listener,
                    struct error *error) {
    scheduler->listener = listener;
    scheduler->uses_timestamps = tuning->timestamps;
    scheduler->bus_bytes = tuning->bus_bytes;
    scheduler->pacing = pacing_for(gpu_info(gpu)->traits.device_class);
    batcher_init(&scheduler->batcher, scheduler->pacing, groups_that_fill(gpu, tuning));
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
    gpu_block_destroy(scheduler->gpu, scheduler->slots);
    scheduler->queue = NULL;
    scheduler->slots = NULL;
}
