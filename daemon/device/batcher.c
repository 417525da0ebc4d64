#include "daemon/device/batcher.h"

#include <sys/param.h>

#include "proto/bounds.h"
#include "proto/containers.h"

_Static_assert(2 * PROTO_MAX_PRIORITY == FAIR_MAX_WEIGHT_LOG, "each priority has a weight");

/* More slices than this would leave a small job no submission to go in. */
#define MOST_SLICES_OUT 2
/* The time of a batch with less work than this many levels take is mostly that of submitting it. */
#define MEASURABLE_LEVELS 8
/* Jobs of which this many fit a batch are not worth predicting, and only their cost limits it. */
#define TINY_JOBS 64
/* Choosing the next client takes longer than the rest of batching a job. So a client's turn goes on
 * while its jobs come to no more than this fraction of a batch. */
#define TURNS_PER_BATCH 32

void batcher_init(struct batcher *batcher, const struct pacing *pacing, uint32_t full_groups) {
    batcher->pacing = pacing;
    batcher->full_groups = full_groups;
    TAILQ_INIT(&batcher->parked);
}

void job_queue_init(struct job_queue *queue, struct user_queue *user) {
    queue->user = user;
    TAILQ_INIT(&queue->jobs);
}

/* A user offers the job of the client whose turn is next. */
static void renew_user_offer(struct batcher *batcher, struct user_queue *user) {
    const struct flow *next = fair_queue_next(&user->clients);
    if (next)
        fair_queue_offer(&batcher->users, &user->turn, next->cost, 0);
    else
        fair_queue_withdraw(&batcher->users, &user->turn);
}

/* A client offers its first job, whose priority counts only among the clients. A large job offers a
 * batch's cost until take_slice() knows better. */
static void renew_offers(struct batcher *batcher, struct job_queue *queue) {
    struct user_queue *user = queue->user;
    const struct job *job = TAILQ_FIRST(&queue->jobs);
    if (job && !queue->is_parked)
        fair_queue_offer(&user->clients, &queue->turn, MIN(job->cost, batcher->pacing->batch_cost),
                         (unsigned)(job->priority + PROTO_MAX_PRIORITY));
    else
        fair_queue_withdraw(&user->clients, &queue->turn);
    renew_user_offer(batcher, user);
}

/* A user gets a slot only while it holds fewer than are free, so that others find some left. */
static bool take_slot(struct batcher *batcher, struct job *job) {
    struct user_queue *user = job->queue->user;
    if (user->slots + (uint32_t)__builtin_popcountll(batcher->taken_slots) >= BATCHER_SLOTS)
        return false;
    int index = __builtin_ctzll(~batcher->taken_slots);
    batcher->taken_slots |= UINT64_C(1) << index;
    user->slots++;
    job->slot = (uint8_t)(index + 1);
    return true;
}

static void set_parked(struct batcher *batcher, struct job_queue *queue, bool is_parked) {
    queue->is_parked = is_parked;
    if (is_parked)
        TAILQ_INSERT_TAIL(&batcher->parked, queue, parked_link);
    else
        TAILQ_REMOVE(&batcher->parked, queue, parked_link);
    renew_offers(batcher, queue);
}

/* end_if_done() returns true if the job has ended. Its slot then goes to the longest waiting. */
static bool end_if_done(struct batcher *batcher, struct job *job) {
    if (job->is_waiting || job->slices_out)
        return false;
    if (!job->slot)
        return true;
    batcher->taken_slots &= ~(UINT64_C(1) << (job->slot - 1));
    job->queue->user->slots--;
    job->slot = 0;
    TAILQ_EACH_SAFE(queue, &batcher->parked, parked_link) {
        if (take_slot(batcher, TAILQ_FIRST(&queue->jobs)))
            set_parked(batcher, queue, false);
    }
    return true;
}

void batcher_add(struct batcher *batcher, struct job_queue *queue, struct job *job) {
    job->queue = queue;
    job->is_waiting = true;
    job->slot = job->slices_out = 0;
    job->cursor = (struct cursor){0};
    job->submitted_at = job->gpu_ns = 0;
    TAILQ_INSERT_TAIL(&queue->jobs, job, link);
    batcher->waiting++;
    if (job == TAILQ_FIRST(&queue->jobs))
        renew_offers(batcher, queue);
}

static void unqueue(struct batcher *batcher, struct job *job) {
    TAILQ_REMOVE(&job->queue->jobs, job, link);
    job->is_waiting = false;
    batcher->waiting--;
}

bool batcher_withdraw(struct batcher *batcher, struct job *job) {
    struct job_queue *queue = job->queue;
    bool was_first = job == TAILQ_FIRST(&queue->jobs);
    unqueue(batcher, job);
    if (was_first && queue->is_parked)
        set_parked(batcher, queue, false);
    else if (was_first)
        renew_offers(batcher, queue);
    return end_if_done(batcher, job);
}

bool batcher_end_slice(struct batcher *batcher, struct job *job) {
    job->slices_out--;
    return end_if_done(batcher, job);
}

struct job *batcher_next(struct batcher *batcher) {
    struct user_queue *user = (struct user_queue *)fair_queue_next(&batcher->users);
    return user ? TAILQ_FIRST(&((struct job_queue *)fair_queue_next(&user->clients))->jobs) : NULL;
}

static void note_visit(struct batcher *batcher, const struct job_queue *queue, uint64_t now) {
    if (batcher->visits[0].queue != queue)
        batcher->visits[1] = batcher->visits[0];
    batcher->visits[0] = (struct visit){queue, now};
}

void batcher_forget(struct batcher *batcher, const struct job_queue *queue) {
    if (batcher->visits[0].queue == queue)
        batcher->visits[0] = batcher->visits[1];
    else if (batcher->visits[1].queue != queue)
        return;
    batcher->visits[1] = (struct visit){0};
}

static const struct slice_times *times_for(const struct batcher *batcher,
                                           const struct job_queue *queue, uint64_t now) {
    const struct pacing *pacing = batcher->pacing;
    const struct visit *other = &batcher->visits[batcher->visits[0].queue == queue];
    return other->queue && now - other->at < pacing->company_ns ? &pacing->in_company
                                                                : &pacing->alone;
}

static void place(struct batch *batch, uint64_t number, struct job *job, uint32_t levels) {
    struct job_queue *queue = job->queue;
    if (queue->batch != number) {
        batch->follows = MAX(batch->follows, queue->batch);
        batch->clients++;
        queue->batch = number;
    }
    batch->levels = MAX(batch->levels, levels);
    batch->jobs[batch->count++] = job;
}

/* The size of a slice, and the levels that a job adds to a batch, are known only at its turn. So
 * charge() first corrects the cost of both offers. */
static void charge(struct batcher *batcher, struct job_queue *queue, uint64_t cost) {
    if (cost != queue->turn.cost) {
        fair_queue_set_cost(&queue->user->clients, &queue->turn, cost);
        fair_queue_set_cost(&batcher->users, &queue->user->turn, cost);
    }
    fair_queue_serve(&queue->user->clients, &queue->turn);
    fair_queue_serve(&batcher->users, &queue->user->turn);
}

static uint64_t predict(const struct batcher *batcher, const struct job *job) {
    if (job->cost <= batcher->pacing->batch_cost / TINY_JOBS)
        return 0;
    double ns = 0;
    for (uint32_t i = 0; i < job->work.count; i++)
        ns += estimator_predict(&batcher->estimator, batcher->pacing, &job->work.commands[i]);
    return (uint64_t)MIN(ns, (double)INT64_MAX);
}

/* A job is large if it would fill a batch or a short slice, or if its levels would fill a long one.
 */
static bool is_large(const struct pacing *pacing, const struct job *job, uint64_t ns) {
    return job->slot || job->cost > pacing->batch_cost || ns > pacing->in_company.slice_ns ||
           job->work.count * pacing->level_ns > pacing->alone.slice_ns;
}

/* take_slice() returns false if the turn may now be another job's, because the slice costs more
 * than was offered or has to wait for a slot. */
static bool take_slice(struct batcher *batcher, struct job *job, uint64_t now,
                       struct backlog backlog, struct batch *batch) {
    const struct pacing *pacing = batcher->pacing;
    struct job_queue *queue = job->queue;
    const struct slice_times *times = times_for(batcher, queue, now);
    uint64_t ns = MAX(times->slice_ns, backlog.least_slice_ns);
    const struct slice slice =
        slice_cut(&batcher->estimator, pacing, batcher->full_groups, &job->work, job->cursor, ns);
    uint64_t cost = MAX(slice.cost + slice_levels(&slice) * pacing->level_cost, 1);
    if (cost > queue->turn.cost) {
        fair_queue_set_cost(&queue->user->clients, &queue->turn, cost);
        renew_user_offer(batcher, queue->user);
        return false;
    }
    if (backlog.slices >= MOST_SLICES_OUT || (backlog.slices && backlog.ns >= times->lead_ns))
        return true;
    bool is_last = slice.to.command == job->work.count;
    if (!is_last && !job->slot && !take_slot(batcher, job)) {
        set_parked(batcher, queue, true);
        return false;
    }
    job->work.level = 0;
    job->cursor = slice.to;
    job->slices_out++;
    place(batch, batcher->batches + 1, job, slice_levels(&slice));
    batch->is_slice = true;
    batch->slice = slice;
    batch->ns = slice.ns;
    batch->cost = cost;
    charge(batcher, queue, cost);
    if (is_last)
        batcher_withdraw(batcher, job);
    else
        renew_offers(batcher, queue);
    return true;
}

/* A filling is what a batch of whole jobs has used so far, beside what the batch itself counts. */
struct filling {
    uint64_t number, budget;
    uint32_t commands, zeroed_bytes;
};

/* take_whole() adds a job that is not large to the batch. It returns false if the job does not fit.
 */
static inline bool take_whole(struct batcher *batcher, struct job *job, uint64_t ns,
                              struct filling *filling, struct batch *batch) {
    const struct pacing *pacing = batcher->pacing;
    struct hazards *hazards = &job->queue->hazards;
    job->work.level = hazards_level(hazards, job->accesses, job->access_count);
    uint32_t end = job->work.level + job->work.count;
    uint64_t cost = job->cost + (MAX(batch->levels, end) - batch->levels) * pacing->level_cost;
    filling->commands += job->work.count;
    filling->zeroed_bytes += job->work.zeroed_bytes;
    if (batch->count &&
        (batch->count == GPU_BATCH_JOBS || filling->commands > GPU_BATCH_COMMANDS ||
         filling->zeroed_bytes > GPU_BATCH_ZEROES || batch->cost + cost > filling->budget ||
         batch->ns + ns > pacing->alone.slice_ns))
        return false;
    if (batch->count == 0 && cost - job->cost > filling->budget / 2)
        filling->budget += cost - job->cost - filling->budget / 2;
    unqueue(batcher, job);
    hazards_add(hazards, job->accesses, job->access_count, end);
    place(batch, filling->number, job, end);
    batch->cost += cost;
    batch->ns += ns;
    return true;
}

/* take_turn() takes the first job of a queue, and the small ones of the same priority after it. It
 * returns false if the batch is full. */
static bool take_turn(struct batcher *batcher, struct job *job, uint64_t ns, uint64_t now,
                      struct filling *filling, struct batch *batch) {
    const struct pacing *pacing = batcher->pacing;
    struct job_queue *queue = job->queue;
    const uint64_t start = batch->cost;
    const int priority = job->priority;
    if (queue->batch != filling->number)
        hazards_clear(&queue->hazards);
    bool fits;
    while ((fits = take_whole(batcher, job, ns, filling, batch)) &&
           (job = TAILQ_FIRST(&queue->jobs)) && job->priority == priority &&
           batch->cost - start + job->cost <= pacing->batch_cost / TURNS_PER_BATCH) {
        ns = predict(batcher, job);
        if (is_large(pacing, job, ns))
            break;
    }
    if (batch->cost != start) {
        charge(batcher, queue, batch->cost - start);
        renew_offers(batcher, queue);
        note_visit(batcher, queue, now);
    }
    return fits;
}

void batcher_take(struct batcher *batcher, uint64_t now, struct backlog backlog,
                  struct batch *batch) {
    const struct pacing *pacing = batcher->pacing;
    struct filling filling = {.number = batcher->batches + 1, .budget = pacing->batch_cost};
    batch->count = batch->clients = 0;
    batch->levels = 1;
    batch->cost = batch->ns = batch->follows = 0;
    batch->is_slice = false;
    for (struct job *job; (job = batcher_next(batcher));) {
        uint64_t ns = predict(batcher, job);
        if (is_large(pacing, job, ns)) {
            if (batch->count || take_slice(batcher, job, now, backlog, batch))
                break;
        } else if (!take_turn(batcher, job, ns, now, &filling, batch)) {
            break;
        }
    }
    batcher->batches += batch->count != 0;
}

bool batcher_can_learn(const struct batcher *batcher, const struct batch *batch) {
    return batch->ns >= MEASURABLE_LEVELS * batcher->pacing->level_ns;
}

void batcher_learn(struct batcher *batcher, const struct batch *batch, uint64_t ns) {
    const struct pacing *pacing = batcher->pacing;
    for (uint32_t i = 0; i < batch->count; i++) {
        const struct gpu_job *work = &batch->jobs[i]->work;
        const struct slice whole = {.to.command = work->count};
        slice_note(&batcher->estimator, pacing, work, batch->is_slice ? &batch->slice : &whole);
    }
    estimator_correct(&batcher->estimator, pacing,
                      (double)ns - (double)(batch->levels * pacing->level_ns));
}
