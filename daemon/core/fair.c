#include "daemon/core/fair.h"

#include <sys/param.h>

void fair_bid(struct fair *fair, struct contender *contender, uint64_t cost, unsigned weight_log) {
    if (!contender->weight) /* Time spent without work earns nothing. */
        contender->start = MAX(contender->start, fair->now);
    fair->weights -= contender->weight;
    contender->weight = 1U << weight_log;
    fair->weights += contender->weight;
    contender->cost = cost;
    ranking_place(&fair->bids, &contender->finish,
                  contender->start + ((rank_t)cost << (FAIR_MAX_WEIGHT_LOG - weight_log)));
}

void fair_raise(struct fair *fair, struct contender *contender, uint64_t cost) {
    fair_bid(fair, contender, cost, (unsigned)__builtin_ctz(contender->weight));
}

void fair_withdraw(struct fair *fair, struct contender *contender) {
    fair->weights -= contender->weight;
    contender->weight = 0;
    ranking_remove(&fair->bids, &contender->finish);
}

struct contender *fair_next(struct fair *fair) {
    return (struct contender *)ranking_first(&fair->bids);
}

/* Time passes as if all had shared the work, so that a newcomer need not wait for the end of a
 * round of large jobs. Kept within the served bid, it can drift neither way. */
void fair_serve(struct fair *fair, struct contender *contender) {
    rank_t shared = fair->now + ((rank_t)contender->cost << FAIR_MAX_WEIGHT_LOG) / fair->weights;
    rank_t within = MIN(MAX(shared, contender->start), contender->finish.rank);
    fair->now = MAX(fair->now, within);
    contender->start = contender->finish.rank;
}
