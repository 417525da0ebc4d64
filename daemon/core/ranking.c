#include "daemon/core/ranking.h"

static int compare(const struct ranked *a, const struct ranked *b) {
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

RB_GENERATE_STATIC(ranked_tree, ranked, link, compare)

void ranking_place(struct ranking *ranking, struct ranked *entry, rank_t rank) {
    ranking_remove(ranking, entry);
    entry->rank = rank;
    entry->arrival = ++ranking->arrivals;
    RB_INSERT(ranked_tree, &ranking->tree, entry);
}

void ranking_remove(struct ranking *ranking, struct ranked *entry) {
    if (entry->arrival)
        RB_REMOVE(ranked_tree, &ranking->tree, entry);
    entry->arrival = 0;
}

struct ranked *ranking_first(struct ranking *ranking) {
    return RB_MIN(ranked_tree, &ranking->tree);
}
