/* Weighted fair queuing. Each flow offers its next piece of work. The turn goes to the flow that
 * would finish first if all were served at once, each at a rate in proportion to its weight. So
 * small work goes ahead of large work, until its flow has been served as much in all. */
#pragma once

#include "daemon/device/priority_queue.h"

#define FAIR_MAX_WEIGHT_LOG 8

/* Flows and queues start as zeroes. Their times are virtual: they count cost per unit of weight. */
struct flow {
    struct priority_entry finish; /* fair_queue_next() needs this to be the first member. */
    rank_t start;
    uint64_t cost;
    uint32_t weight; /* 0 while the flow offers no work */
};

struct fair_queue {
    struct priority_queue offers;
    rank_t now;
    uint64_t weights;
};

/* fair_queue_offer() makes or replaces the flow's offer. The weight is 2 to the power `weight_log`.
 */
void fair_queue_offer(struct fair_queue *queue, struct flow *flow, uint64_t cost,
                      unsigned weight_log);
/* fair_queue_set_cost() replaces the cost of the flow's offer, and keeps its weight. */
void fair_queue_set_cost(struct fair_queue *queue, struct flow *flow, uint64_t cost);
void fair_queue_withdraw(struct fair_queue *queue, struct flow *flow);

/* fair_queue_next() returns the flow whose turn it is, or NULL if none offers work. */
struct flow *fair_queue_next(struct fair_queue *queue);
/* fair_queue_serve() charges that flow for its offer, which it must then replace or withdraw. */
void fair_queue_serve(struct fair_queue *queue, struct flow *flow);
