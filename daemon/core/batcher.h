/* Choosing which waiting jobs go into the next submission, and at which levels. */
#ifndef CORE_BATCHER_H
#define CORE_BATCHER_H

#include <sys/queue.h>

#include "daemon/gpu/command.h"

/* How the batch being formed has touched a buffer. Starts as zeroes. */
struct hazard {
    uint64_t batch;
    uint32_t read_level;  /* the first at which its last write is over */
    uint32_t write_level; /* the first at which every use is over */
};

struct use {
    struct hazard *hazard;
    bool writes;
};

struct job {
    TAILQ_ENTRY(job) link;
    struct gpu_job work; /* of at most GPU_BATCH_COMMANDS; the batcher sets its level */
    const struct use *uses;
    uint32_t use_count;
    uint64_t cost;
};
TAILQ_HEAD(job_list, job);

/* One client's waiting jobs, which leave in order. */
struct job_queue {
    TAILQ_ENTRY(job_queue) link;
    struct job_list jobs;
    uint64_t batch; /* the last that took from it */
};

struct batcher {
    TAILQ_HEAD(, job_queue) turns; /* the queues that have jobs; the next to give one is first */
    uint64_t batches;
    uint64_t waiting;
};

struct batch {
    struct job *jobs[GPU_BATCH_JOBS];
    uint32_t count;
    uint32_t clients;
    uint64_t cost;
};

void batcher_init(struct batcher *batcher);
void job_queue_init(struct job_queue *queue);

void batcher_add(struct batcher *batcher, struct job_queue *queue, struct job *job);
/* Takes back the queue's first job; NULL if it has none. */
struct job *batcher_withdraw(struct batcher *batcher, struct job_queue *queue);

/* Takes a job from each queue in turn, until none waits, the batch is full, or its cost has reached
 * `budget`. The last job may take it past that, so that a job of any cost gets its turn. */
void batcher_take(struct batcher *batcher, uint64_t budget, struct batch *batch);

#endif
