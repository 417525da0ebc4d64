/* Choosing which waiting jobs go into the next submission, and at which levels. */
#ifndef CORE_BATCHER_H
#define CORE_BATCHER_H

#include <sys/queue.h>

#include "daemon/core/fair.h"
#include "daemon/core/hazards.h"
#include "daemon/gpu/command.h"

struct job {
    TAILQ_ENTRY(job) link;
    struct gpu_job work; /* it fits a batch; the batcher sets its level */
    const struct use *uses;
    uint32_t use_count;
    int priority;
    uint64_t cost; /* above 0 */
};
TAILQ_HEAD(job_list, job);

/* One user's share of the device. Starts as zeroes. */
struct share {
    struct contender turn; /* first, among the users */
    struct fair queues;
};

/* One client's waiting jobs, which leave in order. */
struct job_queue {
    struct contender turn; /* first, among its user's queues */
    struct share *share;
    struct job_list jobs;
    uint64_t batch;         /* the last that took from it */
    struct hazards hazards; /* in that one */
};

/* Starts as zeroes but for `level_cost`. */
struct batcher {
    uint64_t level_cost; /* of each level after a batch's first, for the job that adds it */
    struct fair shares;
    uint64_t batches; /* that had jobs, which are numbered from 1 */
    uint64_t waiting;
};

struct batch {
    struct job *jobs[GPU_BATCH_JOBS];
    uint32_t count;
    uint32_t clients;
    uint32_t levels;
    uint64_t cost;
    uint64_t follows; /* the last earlier batch that had a job of these clients */
};

/* Into zeroes. */
void job_queue_init(struct job_queue *queue, struct share *share);

void batcher_add(struct batcher *batcher, struct job_queue *queue, struct job *job);
void batcher_withdraw(struct batcher *batcher, struct job_queue *queue, struct job *job);

/* Takes jobs in their fair order, for as long as the batch has room and its cost stays within
 * `budget`. A job that costs more goes first, and only if `takes_large`; no other passes it. The
 * first job's levels take at most half of the budget from the others, which can share them. */
void batcher_take(struct batcher *batcher, uint64_t budget, bool takes_large, struct batch *batch);

#endif
