/* Keeping the device fed with batches, and noticing when they finish. */
#ifndef CORE_SCHEDULER_H
#define CORE_SCHEDULER_H

#include <stdatomic.h>
#include <uv.h>

#include "daemon/core/batcher.h"
#include "daemon/gpu/queue.h"

struct scheduler {
    struct gpu_queue *queue;
    struct batcher batcher;
    struct batch batches[GPU_QUEUE_DEPTH]; /* by number, modulo the depth */
    uint64_t submitted, retired;           /* the last numbers */
    uint64_t cost_in_flight, max_cost;
    uint64_t jobs, largest_batch;
    bool lost;
    struct error loss;

    /* The loop polls a GPU for a short while. A thread that sleeps in the driver covers the rest.
     */
    bool polls;
    uint64_t poll_until;
    uv_idle_t poll;
    uv_async_t wake;
    bool has_waiter;
    uv_thread_t waiter;
    uv_sem_t to_wait_for; /* posted for each submission, and once more to quit */
    atomic_bool quit, wait_failed;
    struct error wait_error;
    _Atomic uint64_t finished;
};

/* Into zeroes. */
bool scheduler_init(struct scheduler *scheduler, uv_loop_t *loop, struct gpu *gpu,
                    struct error *error);
/* Ends the waiting thread, before the loop's handles are closed. */
void scheduler_close(struct scheduler *scheduler);
void scheduler_finish(struct scheduler *scheduler);

/* Submits what waits, as far as there is room. Returns whether that failed any job. */
bool scheduler_feed(struct scheduler *scheduler);

#endif
