#include "daemon/core/batcher.h"

#include <sys/param.h>

#include "proto/bounds.h"

_Static_assert(2 * PROTO_MAX_PRIORITY == FAIR_MAX_WEIGHT_LOG, "each priority has a weight");

void job_queue_init(struct job_queue *queue, struct share *share) {
    queue->share = share;
    TAILQ_INIT(&queue->jobs);
}

/* A queue bids with its first job, and a user with the job of the queue whose turn is next. Only
 * the first of those bids has a priority. */
static void renew_bids(struct batcher *batcher, struct job_queue *queue) {
    struct share *share = queue->share;
    const struct job *job = TAILQ_FIRST(&queue->jobs);
    if (job)
        fair_bid(&share->queues, &queue->turn, job->cost,
                 (unsigned)(job->priority + PROTO_MAX_PRIORITY));
    else
        fair_withdraw(&share->queues, &queue->turn);
    const struct contender *next = fair_next(&share->queues);
    if (next)
        fair_bid(&batcher->shares, &share->turn, next->cost, 0);
    else
        fair_withdraw(&batcher->shares, &share->turn);
}

void batcher_add(struct batcher *batcher, struct job_queue *queue, struct job *job) {
    TAILQ_INSERT_TAIL(&queue->jobs, job, link);
    batcher->waiting++;
    if (job == TAILQ_FIRST(&queue->jobs))
        renew_bids(batcher, queue);
}

void batcher_withdraw(struct batcher *batcher, struct job_queue *queue, struct job *job) {
    bool was_first = job == TAILQ_FIRST(&queue->jobs);
    TAILQ_REMOVE(&queue->jobs, job, link);
    batcher->waiting--;
    if (was_first)
        renew_bids(batcher, queue);
}

static void place(struct batch *batch, uint64_t number, struct job_queue *queue, struct job *job) {
    if (queue->batch != number) {
        batch->follows = MAX(batch->follows, queue->batch);
        batch->clients++;
        queue->batch = number;
    }
    uint32_t end = job->work.level + job->work.count;
    hazards_add(&queue->hazards, job->uses, job->use_count, end);
    batch->levels = MAX(batch->levels, end);
    batch->jobs[batch->count++] = job;
}

/* What a job adds to a batch is known only once it is its turn, so the bids are raised then. */
static void charge(struct batcher *batcher, struct job_queue *queue, uint64_t cost) {
    if (cost != queue->turn.cost) {
        fair_raise(&queue->share->queues, &queue->turn, cost);
        fair_raise(&batcher->shares, &queue->share->turn, cost);
    }
    fair_serve(&queue->share->queues, &queue->turn);
    fair_serve(&batcher->shares, &queue->share->turn);
}

void batcher_take(struct batcher *batcher, uint64_t budget, bool takes_large, struct batch *batch) {
    uint64_t number = batcher->batches + 1;
    uint32_t commands = 0, zeroes = 0;
    batch->count = batch->clients = 0;
    batch->levels = 1;
    batch->cost = batch->follows = 0;
    while (batcher->waiting && batch->count < GPU_BATCH_JOBS) {
        struct share *share = (struct share *)fair_next(&batcher->shares);
        struct job_queue *queue = (struct job_queue *)fair_next(&share->queues);
        struct job *job = TAILQ_FIRST(&queue->jobs);
        if (queue->batch != number)
            queue->hazards.count = 0;
        job->work.level = hazards_level(&queue->hazards, job->uses, job->use_count);
        uint32_t levels = MAX(batch->levels, job->work.level + job->work.count);
        uint64_t cost = job->cost + (levels - batch->levels) * batcher->level_cost;
        commands += job->work.count;
        zeroes += job->work.zeroes;
        if (commands > GPU_BATCH_COMMANDS || zeroes > GPU_BATCH_ZEROES ||
            (batch->cost + cost > budget && (batch->count || !takes_large)))
            break;
        if (batch->count == 0 && cost - job->cost > budget / 2)
            budget += cost - job->cost - budget / 2;
        charge(batcher, queue, cost);
        batcher_withdraw(batcher, queue, job);
        place(batch, number, queue, job);
        batch->cost += cost;
    }
    batcher->batches += batch->count != 0;
}
