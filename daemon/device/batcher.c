#include "daemon/device/batcher.h"

#include <sys/param.h>

#include "proto/bounds.h"

_Static_assert(2 * PROTO_MAX_PRIORITY == FAIR_MAX_WEIGHT_LOG, "each priority has a weight");

void job_queue_init(struct job_queue *queue, struct user_queue *user) {
    queue->user = user;
    TAILQ_INIT(&queue->jobs);
}

/* A client offers its first job, and a user offers the job of the client whose turn is next. A
 * job's priority counts only among the clients. */
static void renew_offers(struct batcher *batcher, struct job_queue *queue) {
    struct user_queue *user = queue->user;
    const struct job *job = TAILQ_FIRST(&queue->jobs);
    if (job)
        fair_queue_offer(&user->clients, &queue->turn, job->cost,
                         (unsigned)(job->priority + PROTO_MAX_PRIORITY));
    else
        fair_queue_withdraw(&user->clients, &queue->turn);
    const struct flow *next = fair_queue_next(&user->clients);
    if (next)
        fair_queue_offer(&batcher->users, &user->turn, next->cost, 0);
    else
        fair_queue_withdraw(&batcher->users, &user->turn);
}

void batcher_add(struct batcher *batcher, struct job_queue *queue, struct job *job) {
    TAILQ_INSERT_TAIL(&queue->jobs, job, link);
    batcher->waiting++;
    if (job == TAILQ_FIRST(&queue->jobs))
        renew_offers(batcher, queue);
}

void batcher_withdraw(struct batcher *batcher, struct job_queue *queue, struct job *job) {
    bool was_first = job == TAILQ_FIRST(&queue->jobs);
    TAILQ_REMOVE(&queue->jobs, job, link);
    batcher->waiting--;
    if (was_first)
        renew_offers(batcher, queue);
}

static void place(struct batch *batch, uint64_t number, struct job_queue *queue, struct job *job) {
    if (queue->batch != number) {
        batch->follows = MAX(batch->follows, queue->batch);
        batch->clients++;
        queue->batch = number;
    }
    uint32_t end = job->work.level + job->work.count;
    hazards_add(&queue->hazards, job->accesses, job->access_count, end);
    batch->levels = MAX(batch->levels, end);
    batch->jobs[batch->count++] = job;
}

/* The levels that a job adds to a batch are known only at its turn, so charge() first corrects the
 * cost of both offers. */
static void charge(struct batcher *batcher, struct job_queue *queue, uint64_t cost) {
    if (cost != queue->turn.cost) {
        fair_queue_set_cost(&queue->user->clients, &queue->turn, cost);
        fair_queue_set_cost(&batcher->users, &queue->user->turn, cost);
    }
    fair_queue_serve(&queue->user->clients, &queue->turn);
    fair_queue_serve(&batcher->users, &queue->user->turn);
}

void batcher_take(struct batcher *batcher, uint64_t budget, bool takes_large, struct batch *batch) {
    uint64_t number = batcher->batches + 1;
    uint32_t commands = 0, zeroed_bytes = 0;
    batch->count = batch->clients = 0;
    batch->levels = 1;
    batch->cost = batch->follows = 0;
    while (batcher->waiting && batch->count < GPU_BATCH_JOBS) {
        struct user_queue *user = (struct user_queue *)fair_queue_next(&batcher->users);
        struct job_queue *queue = (struct job_queue *)fair_queue_next(&user->clients);
        struct job *job = TAILQ_FIRST(&queue->jobs);
        if (queue->batch != number)
            queue->hazards.count = 0;
        job->work.level = hazards_level(&queue->hazards, job->accesses, job->access_count);
        uint32_t levels = MAX(batch->levels, job->work.level + job->work.count);
        uint64_t cost = job->cost + (levels - batch->levels) * batcher->level_cost;
        commands += job->work.count;
        zeroed_bytes += job->work.zeroed_bytes;
        if (commands > GPU_BATCH_COMMANDS || zeroed_bytes > GPU_BATCH_ZEROES ||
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
