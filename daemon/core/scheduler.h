/* Keeping the device fed with batches, and noticing when they finish. */
#ifndef CORE_SCHEDULER_H
#define CORE_SCHEDULER_H

#include <stdatomic.h>
#include <uv.h>

#include "daemon/core/batcher.h"
#include "daemon/core/meters.h"
#include "daemon/gpu/queue.h"

/* What suits a kind of device. Costs are roughly bytes moved. */
struct pace {
    bool has_bus;
    uint64_t batch_cost;     /* the most, since a batch's jobs all end together */
    uint64_t level_cost;     /* of a barrier and the dispatch after it */
    uint64_t patient_cost;   /* each such cost in flight may take one more hang timeout */
    uint64_t large_may_join; /* the cost in flight up to which a job of more is submitted */
    uint64_t brief_cost; /* a batch up to this ends without an interrupt, while the loop polls */
    /* While the device is busy, a submission comes this long after one was made or ended. It would
     * only wait there, so it waits here, where the clients just answered can join it. Best between
     * half and all of the least that a submission takes of the device. */
    uint64_t gather_ns;
    /* The loop spins for this long after anything happened, with work in flight and without. */
    uint64_t busy_spin_ns, idle_spin_ns;
    /* Clients spin this long before they sleep: usually, and when there are cores to spare. */
    uint32_t client_spin_ns, ample_client_spin_ns;
};

struct scheduler {
    const struct pace *pace;
    struct gpu_queue *queue;
    struct batcher batcher;
    struct batch batches[GPU_QUEUE_DEPTH]; /* by number, modulo the depth */
    uint64_t timed_at[GPU_QUEUE_DEPTH];    /* its submission, if a job asks for stats; else 0 */
    uint64_t submitted, retired;           /* the last numbers */
    uint64_t gathering_since;
    bool gathering; /* only that wait held jobs back from the last feed */
    uint64_t cost_in_flight;
    struct meters *meters;
    uint64_t dispatches, largest_batch;
    bool lost; /* Nothing is submitted or retired until its owner has replaced the queue. */
    struct error loss;

    /* While the loop sleeps, a thread that sleeps in the driver wakes it for the oldest batch. */
    uv_async_t wake;
    bool has_waiter;
    uv_thread_t waiter;
    uv_sem_t to_wait_for; /* posted for each wait, and once more to quit */
    bool waiter_is_busy;
    atomic_bool quit, wait_failed;
    struct error wait_error;
    _Atomic uint64_t awaited, finished;
};

/* Into zeroes. */
bool scheduler_init(struct scheduler *scheduler, uv_loop_t *loop, struct gpu *gpu,
                    struct meters *meters, struct error *error);
/* Ends the waiting thread, before the loop's handles are closed. */
void scheduler_close(struct scheduler *scheduler);
/* Destroy the queue, and make a new one. After a loss, any thread may call these. */
void scheduler_finish(struct scheduler *scheduler);
bool scheduler_open_queue(struct scheduler *scheduler, struct gpu *gpu, struct error *error);

void scheduler_lose(struct scheduler *scheduler, const struct error *cause);
/* After a loss: answers every job, submitted or not. */
void scheduler_fail_all(struct scheduler *scheduler);

/* Each returns whether it did anything. One answers the jobs that have finished, and the other
 * submits what waits, as far as there is room. */
bool scheduler_poll(struct scheduler *scheduler);
bool scheduler_feed(struct scheduler *scheduler);
/* Sees to it that the end of a batch wakes the loop. Returns false if the loop must not sleep,
 * because a batch is about to go or the device has just been lost. */
bool scheduler_doze(struct scheduler *scheduler);

static inline bool scheduler_is_busy(const struct scheduler *scheduler) {
    return scheduler->retired < scheduler->submitted;
}

#endif
