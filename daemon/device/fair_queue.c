#include "daemon/device/fair_queue.h"

#include <sys/param.h>

void fair_queue_offer(struct fair_queue *queue, struct flow *flow, uint64_t cost,
                      unsigned weight_log) {
    if (!flow->weight) /* Time spent without work earns nothing. */
        flow->start = MAX(flow->start, queue->now);
    queue->weights -= flow->weight;
    flow->weight = 1U << weight_log;
    queue->weights += flow->weight;
    flow->cost = cost;
    priority_queue_place(&queue->offers, &flow->finish,
                         flow->start + ((rank_t)cost << (FAIR_MAX_WEIGHT_LOG - weight_log)));
}

void fair_queue_set_cost(struct fair_queue *queue, struct flow *flow, uint64_t cost) {
    fair_queue_offer(queue, flow, cost, (unsigned)__builtin_ctz(flow->weight));
}

void fair_queue_withdraw(struct fair_queue *queue, struct flow *flow) {
    queue->weights -= flow->weight;
    flow->weight = 0;
    priority_queue_remove(&queue->offers, &flow->finish);
}

struct flow *fair_queue_next(struct fair_queue *queue) {
    return (struct flow *)priority_queue_first(&queue->offers);
}

/* Virtual time advances as if all flows had shared the work, so that a new flow need not wait for
 * the end of a round of large jobs. The time is clamped to the served offer's span, so it cannot
 * drift. */
void fair_queue_serve(struct fair_queue *queue, struct flow *flow) {
    rank_t shared = queue->now + ((rank_t)flow->cost << FAIR_MAX_WEIGHT_LOG) / queue->weights;
    rank_t within = MIN(MAX(shared, flow->start), flow->finish.rank);
    queue->now = MAX(queue->now, within);
    flow->start = flow->finish.rank;
}
