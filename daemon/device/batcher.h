/* The batcher chooses which waiting jobs go into the next submission, and at which levels. It
 * shares the device fairly among users first, and then among each user's clients. */
#pragma once

#include <sys/queue.h>

#include "daemon/device/fair_queue.h"
#include "daemon/device/hazards.h"
#include "daemon/gpu/command.h"

/* A job is the work that one request gives the device. The request's task owns it. */
struct job {
    TAILQ_ENTRY(job) link;
    struct gpu_job work; /* The work must fit a batch. The batcher sets its level. */
    struct access *accesses;
    uint32_t access_count;
    int priority;
    uint64_t cost; /* roughly the bytes that the job moves, and never 0 */
};
TAILQ_HEAD(job_list, job);

/* A user queue holds one user's turn, and the turns of the user's clients. It starts as zeroes. */
struct user_queue {
    struct flow turn; /* This must be the first member. */
    struct fair_queue clients;
};

/* A job queue holds one client's waiting jobs, which leave it in order. */
struct job_queue {
    struct flow turn; /* This must be the first member. */
    struct user_queue *user;
    struct job_list jobs;
    uint64_t batch;         /* the number of the last batch that took a job from the queue */
    struct hazards hazards; /* what the queue's jobs touch in that batch */
};

/* The scheduler owns the batcher, which starts as zeroes but for `level_cost`. */
struct batcher {
    uint64_t level_cost; /* A job pays this for each level that it adds to a batch. */
    struct fair_queue users;
    uint64_t batches; /* Batches that have jobs are numbered from 1. */
    uint64_t waiting; /* jobs */
};

struct batch {
    struct job *jobs[GPU_BATCH_JOBS];
    uint32_t count;
    uint32_t clients;
    uint32_t levels;
    uint64_t cost;
    uint64_t follows; /* the last earlier batch that had a job of these clients */
};

/* The queue must be all zeroes before job_queue_init(). */
void job_queue_init(struct job_queue *queue, struct user_queue *user);

void batcher_add(struct batcher *batcher, struct job_queue *queue, struct job *job);
void batcher_withdraw(struct batcher *batcher, struct job_queue *queue, struct job *job);

/* batcher_take() fills the batch with jobs in their fair order, while they fit and its cost stays
 * within `budget`. A job that costs more than the budget can only come first in a batch, and only
 * if `takes_large` is set; no other job passes it. The first job's levels count for at most half of
 * the budget, because the other jobs can share those levels. */
void batcher_take(struct batcher *batcher, uint64_t budget, bool takes_large, struct batch *batch);
