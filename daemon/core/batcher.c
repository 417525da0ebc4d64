#include "daemon/core/batcher.h"

#include <stddef.h>
#include <sys/param.h>

void batcher_init(struct batcher *batcher) {
    *batcher = (struct batcher){0};
    TAILQ_INIT(&batcher->turns);
}

void job_queue_init(struct job_queue *queue) {
    *queue = (struct job_queue){0};
    TAILQ_INIT(&queue->jobs);
}

void batcher_add(struct batcher *batcher, struct job_queue *queue, struct job *job) {
    if (TAILQ_EMPTY(&queue->jobs))
        TAILQ_INSERT_TAIL(&batcher->turns, queue, link);
    TAILQ_INSERT_TAIL(&queue->jobs, job, link);
    batcher->waiting++;
}

struct job *batcher_withdraw(struct batcher *batcher, struct job_queue *queue) {
    struct job *job = TAILQ_FIRST(&queue->jobs);
    if (!job)
        return NULL;
    TAILQ_REMOVE(&queue->jobs, job, link);
    batcher->waiting--;
    TAILQ_REMOVE(&batcher->turns, queue, link);
    if (!TAILQ_EMPTY(&queue->jobs))
        TAILQ_INSERT_TAIL(&batcher->turns, queue, link);
    return job;
}

/* A job starts at the first level where earlier jobs have finished with its buffers. Earlier
 * batches need no thought, since each submission starts with a barrier. */
static void place(struct job *job, uint64_t batch) {
    uint32_t level = 0;
    for (uint32_t i = 0; i < job->use_count; i++) {
        struct hazard *hazard = job->uses[i].hazard;
        if (hazard->batch != batch)
            *hazard = (struct hazard){.batch = batch};
        level = MAX(level, job->uses[i].writes ? hazard->write_level : hazard->read_level);
    }
    job->work.level = level;
    uint32_t end = level + job->work.count;
    for (uint32_t i = 0; i < job->use_count; i++) {
        struct hazard *hazard = job->uses[i].hazard;
        hazard->write_level = MAX(hazard->write_level, end);
        if (job->uses[i].writes)
            hazard->read_level = end;
    }
}

void batcher_take(struct batcher *batcher, uint64_t budget, struct batch *batch) {
    uint64_t number = ++batcher->batches;
    uint32_t commands = 0;
    batch->count = batch->clients = 0;
    batch->cost = 0;
    while (!TAILQ_EMPTY(&batcher->turns) && batch->count < GPU_BATCH_JOBS && batch->cost < budget) {
        struct job_queue *queue = TAILQ_FIRST(&batcher->turns);
        commands += TAILQ_FIRST(&queue->jobs)->work.count;
        if (commands > GPU_BATCH_COMMANDS)
            break;
        struct job *job = batcher_withdraw(batcher, queue);
        place(job, number);
        batch->jobs[batch->count++] = job;
        batch->cost += job->cost;
        batch->clients += queue->batch != number;
        queue->batch = number;
    }
}
