/* Weighted fair queuing. Each contender bids with its next piece of work, and the turn goes to the
 * one that would finish first if all were served at once, each at the pace of its weight. So small
 * work goes ahead of large work, until it has had as much in all. */
#ifndef CORE_FAIR_H
#define CORE_FAIR_H

#include "daemon/core/ranking.h"

#define FAIR_MAX_WEIGHT_LOG 8

/* Both start as zeroes. Times are virtual: they count cost for each unit of weight. */
struct contender {
    struct ranked finish; /* first, for fair_next() */
    rank_t start;
    uint64_t cost;
    uint32_t weight; /* 0 while it does not bid */
};

struct fair {
    struct ranking bids;
    rank_t now;
    uint64_t weights;
};

/* Makes or replaces a bid, with a weight of 2 to the power `weight_log`. */
void fair_bid(struct fair *fair, struct contender *contender, uint64_t cost, unsigned weight_log);
/* Replaces only the cost of a bid. */
void fair_raise(struct fair *fair, struct contender *contender, uint64_t cost);
void fair_withdraw(struct fair *fair, struct contender *contender);

/* NULL if no one bids. */
struct contender *fair_next(struct fair *fair);
/* Charges that one for its bid, perhaps raised, which it must then replace or withdraw. */
void fair_serve(struct fair *fair, struct contender *contender);

#endif
