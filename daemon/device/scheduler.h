/* The scheduler submits batches to the device's queue, and reports when they finish. */
#pragma once

#include <stdatomic.h>
#include <uv.h>

#include "daemon/device/batcher.h"
#include "daemon/gpu/queue.h"
#include "daemon/ops/common/tuning.h"

/* This is what became of a batch. If `error` is set, all its jobs failed and nothing else is set.
 * For a job of several slices, it covers them all. */
struct batch_outcome {
    const struct error *error;
    const uint32_t *statuses; /* each job's status word */
    uint64_t ended_at;
    uint64_t submitted_at, gpu_ns; /* 0 unless the batch was timed */
};

/* The scheduler calls these on the event loop. The server sets them to job_on_submit() and
 * job_on_end(). Times are those of uv_hrtime(). */
struct batch_listener {
    /* on_submit() comes just before the submission, and returns true to have the batch timed. */
    bool (*on_submit)(void *context, const struct batch *batch, uint64_t now);
    /* on_end() comes once for each job. Of a job's slices, only the last to end is reported. */
    void (*on_end)(void *context, const struct batch *batch, const struct batch_outcome *outcome);
    void *context;
};

/* This says when a batch was submitted, and who wants to know how long it takes. */
struct timing {
    uint64_t submitted_at;
    bool for_listener, for_batcher;
};

/* The device owns the scheduler. Only the event loop may use it, unless a comment says otherwise.
 */
struct scheduler {
    const struct pacing *pacing;
    struct batch_listener listener;
    struct gpu *gpu;
    struct gpu_queue *queue;
    struct batcher batcher;
    struct batch batches[GPU_QUEUE_DEPTH];  /* by number, modulo the depth */
    struct timing timings[GPU_QUEUE_DEPTH]; /* likewise */
    uint64_t submitted, retired;            /* the numbers of the latest such batches */
    uint64_t last_ended_at;                 /* when the latest batch was retired */
    struct gpu_block *slots; /* a struct lasting_state for each of the batcher's slots */
    struct gpu_command slice_commands[SLICE_COMMANDS + 1];
    uint64_t delay_ns; /* how much longer slices have lately taken than they ran */
    uint32_t measurable_batches;
    uint32_t bus_bytes; /* as in the tuning */
    uint64_t dispatches, largest_batch;
    uint64_t gathering_since;
    bool uses_timestamps; /* The device times batches, and not the host. */
    bool gathering;       /* Only gather_ns held jobs back at the last scheduler_feed(). */
    bool lost;            /* Nothing is submitted or retired until the queue has been replaced. */
    struct error loss;

    /* While the loop sleeps, the waiter thread sleeps in the driver. It wakes the loop when the
     * oldest batch ends. */
    uv_async_t wake;
    bool has_waiter;
    uv_thread_t waiter;
    uv_sem_t to_wait_for; /* posted for each wait, and once more to quit */
    bool waiter_is_busy;
    atomic_bool quit, wait_failed;
    struct error wait_error;
    _Atomic uint64_t awaited, finished;
};

/* The scheduler must be all zeroes before scheduler_init(). */
bool scheduler_init(struct scheduler *scheduler, uv_loop_t *loop, struct gpu *gpu,
                    const struct tuning *tuning, struct batch_listener listener,
                    struct error *error);
/* scheduler_stop_waiter() ends the waiter thread, before the loop's handles are closed. */
void scheduler_stop_waiter(struct scheduler *scheduler);
/* These destroy the queue and make a new one. After a loss, any thread may call them. */
void scheduler_close_queue(struct scheduler *scheduler);
bool scheduler_open_queue(struct scheduler *scheduler, struct gpu *gpu, struct error *error);

/* scheduler_lose() notes that the device is lost. Only the first cause is kept. */
void scheduler_lose(struct scheduler *scheduler, const struct error *cause);
/* After a loss, scheduler_fail_all() ends every job with an error, submitted or not. */
void scheduler_fail_all(struct scheduler *scheduler);

/* scheduler_poll() reports the batches that have finished, and scheduler_feed() submits waiting
 * jobs while the queue has space. Each returns true if it did anything. */
bool scheduler_poll(struct scheduler *scheduler);
bool scheduler_feed(struct scheduler *scheduler);
/* scheduler_prepare_to_sleep() arranges for the end of a batch to wake the loop. It returns false
 * if the loop must stay awake, because a batch is about to go or the device has just been lost. */
bool scheduler_prepare_to_sleep(struct scheduler *scheduler);

static inline bool scheduler_is_busy(const struct scheduler *scheduler) {
    return scheduler->retired < scheduler->submitted;
}
