#include "daemon/core/scheduler.h"

#include "daemon/core/task.h"

#define MIB (UINT64_C(1) << 20)

/* On a fast GPU a full batch takes about 0.1 ms, and `large_may_join` a third of a millisecond. So
 * a small job waits for little more than one large one, and the device rests between only such jobs
 * as dwarf the pause. Being woken takes some tens of microseconds, which a short spin saves. */
static const struct pace gpu_pace = {.has_bus = true,
                                     .batch_cost = 256 * MIB,
                                     .level_cost = 8 * MIB,
                                     .patient_cost = 262144 * MIB,
                                     .large_may_join = 1024 * MIB,
                                     .brief_cost = 1024 * MIB,
                                     .gather_ns = 10000,
                                     .busy_spin_ns = 2000000,
                                     .idle_spin_ns = 200000,
                                     .client_spin_ns = 100000,
                                     .ample_client_spin_ns = 2000000};
/* A CPU device needs the cores itself. */
static const struct pace cpu_pace = {.batch_cost = 4 * MIB,
                                     .level_cost = MIB / 8,
                                     .patient_cost = 256 * MIB,
                                     .large_may_join = 16 * MIB,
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

static void fail_batch(const struct batch *batch, const struct error *error) {
    for (uint32_t i = 0; i < batch->count; i++)
        task_fail(task_of(batch->jobs[i]), error);
}

void scheduler_fail_all(struct scheduler *scheduler) {
    while (scheduler_is_busy(scheduler))
        fail_batch(batch_of(scheduler, ++scheduler->retired), &scheduler->loss);
    scheduler->cost_in_flight = 0;
    while (scheduler->batcher.waiting) {
        struct batch *batch = batch_of(scheduler, scheduler->retired = ++scheduler->submitted);
        batcher_take(&scheduler->batcher, scheduler->pace->batch_cost, true, batch);
        fail_batch(batch, &scheduler->loss);
    }
}

static void retire(struct scheduler *scheduler, uint64_t finished) {
    while (scheduler->retired < finished && scheduler_is_busy(scheduler)) {
        uint64_t number = ++scheduler->retired;
        uint64_t now = scheduler->gathering_since = uv_hrtime();
        const struct batch *batch = batch_of(scheduler, number);
        const uint32_t *statuses = gpu_queue_statuses(scheduler->queue, number);
        uint64_t timed_at = scheduler->timed_at[number % GPU_QUEUE_DEPTH];
        struct reply_stats stats = {.batch_jobs = batch->count, .batch_clients = batch->clients};
        if (timed_at)
            stats.gpu_ns = gpu_queue_nanoseconds(scheduler->queue, number);
        scheduler->cost_in_flight -= batch->cost;
        for (uint32_t i = 0; i < batch->count; i++)
            task_ran(task_of(batch->jobs[i]), statuses[i], timed_at, now, &stats);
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

bool scheduler_doze(struct scheduler *scheduler) {
    struct error error;
    if (scheduler->gathering) /* No event marks the end of that. */
        return false;
    if (!scheduler_is_busy(scheduler) || scheduler->waiter_is_busy || scheduler->lost)
        return true;
    uint64_t oldest = scheduler->retired + 1;
    if (!gpu_queue_ready_wait(scheduler->queue, &oldest, &error)) {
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
                                        .brief = batch->cost <= scheduler->pace->brief_cost,
                                        .follows = batch->follows > scheduler->retired};
    struct tally *tallies = scheduler->meters->totals;
    uint64_t now = scheduler->gathering_since = uv_hrtime();
    for (uint32_t i = 0; i < batch->count; i++) {
        struct task *task = task_of(batch->jobs[i]);
        if (task->state != TASK_BEGUN)
            tally_add(&tallies[METER_QUEUE_NS], now - task->arrived_at);
        task->state = TASK_BEGUN;
        jobs[i] = task->job.work;
        submission.timed |= task->request.stats;
    }
    /* Or its time would take in the end of the batch before. */
    submission.follows |= submission.timed && scheduler_is_busy(scheduler);
    uint64_t number = ++scheduler->submitted;
    scheduler->timed_at[number % GPU_QUEUE_DEPTH] = submission.timed ? now : 0;
    struct error error;
    /* Even for want of memory: queued jobs count on this batch having zeroed new buffers. */
    if (!gpu_queue_submit(scheduler->queue, number, &submission, &error))
        scheduler_lose(scheduler, &error);
    scheduler->cost_in_flight += batch->cost;
    scheduler->dispatches += gpu_queue_dispatches(scheduler->queue);
    tally_add(&tallies[METER_BATCH_JOBS], batch->count);
    if (batch->count > scheduler->largest_batch)
        scheduler->largest_batch = batch->count;
}

bool scheduler_feed(struct scheduler *scheduler) {
    const struct pace *pace = scheduler->pace;
    bool fed = false;
    scheduler->gathering = false;
    while (scheduler->batcher.waiting && !scheduler->lost &&
           scheduler->submitted - scheduler->retired < GPU_QUEUE_DEPTH) {
        scheduler->gathering = scheduler_is_busy(scheduler) &&
                               uv_hrtime() - scheduler->gathering_since < pace->gather_ns;
        if (scheduler->gathering)
            break;
        struct batch *batch = batch_of(scheduler, scheduler->submitted + 1);
        batcher_take(&scheduler->batcher, pace->batch_cost,
                     scheduler->cost_in_flight <= pace->large_may_join, batch);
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
                    struct meters *meters, struct error *error) {
    scheduler->meters = meters;
    scheduler->pace = gpu_info(gpu)->traits.device_class == GPU_CLASS_CPU ? &cpu_pace : &gpu_pace;
    scheduler->batcher.level_cost = scheduler->pace->level_cost;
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

void scheduler_close(struct scheduler *scheduler) {
    if (!scheduler->has_waiter)
        return;
    scheduler->quit = true;
    uv_sem_post(&scheduler->to_wait_for);
    uv_thread_join(&scheduler->waiter);
    uv_sem_destroy(&scheduler->to_wait_for);
    scheduler->has_waiter = false;
}

void scheduler_finish(struct scheduler *scheduler) {
    gpu_queue_destroy(scheduler->queue);
    scheduler->queue = NULL;
}
