#include "daemon/core/scheduler.h"

#include "daemon/core/task.h"
#include "daemon/log.h"

/* The cost in flight, in bytes moved, past which jobs wait in their clients' queues, where they get
 * fair turns. It is about a millisecond of a fast GPU, and some tens of a CPU. */
#define GPU_MAX_COST (UINT64_C(2) << 30)
#define CPU_MAX_COST (UINT64_C(16) << 20)

/* A sleeping thread learns of a finished job some tens of microseconds late, which matters only to
 * jobs shorter than this. A CPU device is never polled: it needs the core itself. */
#define POLL_NS 300000

static struct batch *batch_of(struct scheduler *scheduler, uint64_t number) {
    return &scheduler->batches[number % GPU_QUEUE_DEPTH];
}

static void fail_batch(struct batch *batch, const struct error *error) {
    for (uint32_t i = 0; i < batch->count; i++)
        task_fail(task_of(batch->jobs[i]), error);
}

static void lose_device(struct scheduler *scheduler, const struct error *error) {
    if (scheduler->lost)
        return;
    log_error("%s", error->message);
    scheduler->lost = true;
    scheduler->loss = *error;
    scheduler->loss.status = VKM_DEVICE_ERROR;
    while (scheduler->retired < scheduler->submitted)
        fail_batch(batch_of(scheduler, ++scheduler->retired), &scheduler->loss);
    scheduler->cost_in_flight = 0;
}

static bool is_timed(const struct batch *batch) {
    for (uint32_t i = 0; i < batch->count; i++) {
        if (task_of(batch->jobs[i])->request.stats)
            return true;
    }
    return false;
}

static void retire(struct scheduler *scheduler, uint64_t finished) {
    while (scheduler->retired < finished && scheduler->retired < scheduler->submitted) {
        uint64_t number = ++scheduler->retired;
        const struct batch *batch = batch_of(scheduler, number);
        const uint32_t *statuses = gpu_queue_statuses(scheduler->queue, number);
        struct reply_stats stats = {batch->count, batch->clients, 0};
        if (is_timed(batch))
            stats.gpu_ns = gpu_queue_nanoseconds(scheduler->queue, number);
        scheduler->cost_in_flight -= batch->cost;
        for (uint32_t i = 0; i < batch->count; i++)
            task_ran(task_of(batch->jobs[i]), statuses[i], &stats);
    }
}

static void on_poll(uv_idle_t *poll) {
    struct scheduler *scheduler = poll->data;
    struct error error;
    uint64_t finished = 0;
    if (gpu_queue_wait(scheduler->queue, 0, &finished, &error))
        retire(scheduler, finished);
    else
        lose_device(scheduler, &error);
    if (scheduler->retired == scheduler->submitted || uv_hrtime() > scheduler->poll_until)
        uv_idle_stop(poll);
}

static void on_wake(uv_async_t *wake) {
    struct scheduler *scheduler = wake->data;
    retire(scheduler, scheduler->finished);
    if (scheduler->wait_failed)
        lose_device(scheduler, &scheduler->wait_error);
}

static void wait_for_submissions(void *context) {
    struct scheduler *scheduler = context;
    for (uint64_t number = 1, finished = 0; !scheduler->wait_failed; number++) {
        uv_sem_wait(&scheduler->to_wait_for);
        if (scheduler->quit)
            return;
        if (finished >= number)
            continue;
        if (gpu_queue_wait(scheduler->queue, number, &finished, &scheduler->wait_error))
            scheduler->finished = finished;
        else
            scheduler->wait_failed = true;
        uv_async_send(&scheduler->wake);
    }
}

static bool submit(struct scheduler *scheduler, const struct batch *batch) {
    struct error error;
    struct gpu_job jobs[GPU_BATCH_JOBS];
    for (uint32_t i = 0; i < batch->count; i++)
        jobs[i] = batch->jobs[i]->work;
    if (!gpu_queue_submit(scheduler->queue, scheduler->submitted + 1, jobs, batch->count,
                          is_timed(batch), &error)) {
        /* Even for want of memory: queued jobs count on this batch having zeroed new buffers. */
        lose_device(scheduler, &error);
        return false;
    }
    scheduler->submitted++;
    scheduler->cost_in_flight += batch->cost;
    scheduler->jobs += batch->count;
    if (batch->count > scheduler->largest_batch)
        scheduler->largest_batch = batch->count;
    uv_sem_post(&scheduler->to_wait_for);
    if (scheduler->polls) {
        scheduler->poll_until = uv_hrtime() + POLL_NS;
        uv_idle_start(&scheduler->poll, on_poll);
    }
    return true;
}

bool scheduler_feed(struct scheduler *scheduler) {
    bool failed = false;
    while (scheduler->batcher.waiting &&
           scheduler->submitted - scheduler->retired < GPU_QUEUE_DEPTH &&
           scheduler->cost_in_flight < scheduler->max_cost) {
        struct batch *batch = batch_of(scheduler, scheduler->submitted + 1);
        batcher_take(&scheduler->batcher, scheduler->max_cost - scheduler->cost_in_flight, batch);
        if (scheduler->lost || !submit(scheduler, batch)) {
            fail_batch(batch, &scheduler->loss);
            failed = true;
        }
    }
    return failed;
}

bool scheduler_init(struct scheduler *scheduler, uv_loop_t *loop, struct gpu *gpu,
                    struct error *error) {
    batcher_init(&scheduler->batcher);
    scheduler->polls = gpu_info(gpu)->traits.device_class != GPU_CLASS_CPU;
    scheduler->max_cost = scheduler->polls ? GPU_MAX_COST : CPU_MAX_COST;
    scheduler->queue = gpu_queue_create(gpu, error);
    if (!scheduler->queue)
        return false;
    uv_idle_init(loop, &scheduler->poll);
    int result = uv_async_init(loop, &scheduler->wake, on_wake);
    scheduler->poll.data = scheduler->wake.data = scheduler;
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
}
