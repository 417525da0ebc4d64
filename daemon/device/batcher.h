/* The batcher chooses which waiting jobs go into the next submission, and at which levels. It
 * shares the device fairly among users first, and then among each user's clients. A large job stays
 * first in its client's queue, and takes a turn for each of its slices. */
#pragma once

#include <sys/queue.h>

#include "daemon/device/fair_queue.h"
#include "daemon/device/hazards.h"
#include "daemon/device/slice.h"

/* This many jobs can be between slices at once. Others that need several slices wait for them. */
#define BATCHER_SLOTS 64

/* A job is the work that one request gives the device. The request's task owns it. */
struct job {
    TAILQ_ENTRY(job) link;
    struct gpu_job
        work; /* The work must not be past a batch's capacity. The batcher sets its level. */
    struct access *accesses;
    uint32_t access_count;
    int priority;
    uint64_t cost; /* roughly the bytes that the job moves, and never 0 */

    /* batcher_add() sets the rest. */
    struct job_queue *queue;
    bool is_waiting;      /* The job is in its queue, so some of it has yet to be taken. */
    uint8_t slot;         /* 1 plus the index of the job's lasting state, or 0 if it has none */
    uint8_t slices_out;   /* the slices that have been taken and have not ended */
    struct cursor cursor; /* the end of the last slice taken */
    uint64_t submitted_at,
        gpu_ns; /* The scheduler keeps these for a timed job of several slices. */
};
TAILQ_HEAD(job_list, job);

/* A user queue holds one user's turn, and the turns of the user's clients. It starts as zeroes. */
struct user_queue {
    struct flow turn; /* This must be the first member. */
    struct fair_queue clients;
    uint32_t slots; /* how many the user's jobs hold */
};

/* A job queue holds one client's waiting jobs, which leave it in order. */
struct job_queue {
    struct flow turn; /* This must be the first member. */
    struct user_queue *user;
    struct job_list jobs;
    TAILQ_ENTRY(job_queue) parked_link;
    bool is_parked;         /* The first job waits for a slot, so the queue offers nothing. */
    uint64_t batch;         /* the number of the last batch that took a job from the queue */
    struct hazards hazards; /* what the queue's jobs touch in that batch */
};

/* A visit is the latest time that a small job was taken from a queue. */
struct visit {
    const struct job_queue *queue;
    uint64_t at;
};

/* The scheduler owns the batcher. */
struct batcher {
    const struct pacing *pacing;
    uint32_t full_groups; /* the workgroups that fill the device */
    struct fair_queue users;
    uint64_t batches;     /* Batches that have jobs are numbered from 1. */
    uint64_t waiting;     /* jobs */
    uint64_t taken_slots; /* a bit for each */
    TAILQ_HEAD(, job_queue) parked;
    struct visit visits[2]; /* the latest, and the latest to any other queue */
    struct estimator estimator;
};

/* A backlog is what has been submitted and has not ended. */
struct backlog {
    uint32_t slices;
    uint64_t ns;             /* the time that it should still take */
    uint64_t least_slice_ns; /* A shorter slice would mostly wait for the device to take it up. */
};

/* A batch has whole jobs, or one slice of a large job. That slice may be all of the job. */
struct batch {
    struct job *jobs[GPU_BATCH_JOBS];
    uint32_t count;
    uint32_t clients;
    uint32_t levels;
    uint64_t cost;
    uint64_t ns; /* the predicted time, without the levels */
    bool is_slice;
    struct slice slice;
    uint64_t follows; /* the last earlier batch that had a job of these clients */
};

/* batch_resumes() is true if the batch is a slice that is not its job's first. */
static inline bool batch_resumes(const struct batch *batch) {
    return batch->is_slice && cursor_begun(batch->slice.from) != 0;
}

/* The batcher and the queue must be all zeroes before these. */
void batcher_init(struct batcher *batcher, const struct pacing *pacing, uint32_t full_groups);
void job_queue_init(struct job_queue *queue, struct user_queue *user);
/* batcher_forget() is for a queue whose client has gone, and so needs no room for small jobs. */
void batcher_forget(struct batcher *batcher, const struct job_queue *queue);

void batcher_add(struct batcher *batcher, struct job_queue *queue, struct job *job);
/* batcher_withdraw() takes what is left of a waiting job out of its queue. It returns true if that
 * ends the job, and false if the job has slices out. */
bool batcher_withdraw(struct batcher *batcher, struct job *job);
/* batcher_next() returns the job whose turn it is. It returns NULL if no job waits, or if all wait
 * for the slots of jobs that have slices out. */
struct job *batcher_next(struct batcher *batcher);

/* batcher_take() fills the batch with jobs in their fair order, while they fit and it stays within
 * the pacing's cost and time. The first job's levels count for at most half of the cost, because
 * the other jobs can share those levels. If a large job comes first, the batch is its next slice.
 * While the backlog is too long for that, the batch stays empty, and no other job passes. */
void batcher_take(struct batcher *batcher, uint64_t now, struct backlog backlog,
                  struct batch *batch);
/* batcher_learn() corrects the predictions by the time that a batch took. That is worth doing if
 * batcher_can_learn() is true. */
bool batcher_can_learn(const struct batcher *batcher, const struct batch *batch);
void batcher_learn(struct batcher *batcher, const struct batch *batch, uint64_t ns);
/* batcher_end_slice() notes that a slice of the job has ended. It returns true if the job has. */
bool batcher_end_slice(struct batcher *batcher, struct job *job);
