/* A priority queue whose entries lie inside their owners, so that adding one cannot fail. */
#ifndef CORE_RANKING_H
#define CORE_RANKING_H

#include <stddef.h>
#include <stdint.h>
#include <uv/tree.h>

/* Wide enough to count the bytes that a GPU moves in centuries. */
__extension__ typedef unsigned __int128 rank_t;

struct ranked {
    rank_t rank;
    uint64_t arrival; /* breaks ties; 0 while it is in no ranking */
    RB_ENTRY(ranked) link;
};

/* Both start as zeroes. */
struct ranking {
    RB_HEAD(ranked_tree, ranked) tree;
    uint64_t arrivals;
};

/* Adds the entry, or moves it. */
void ranking_place(struct ranking *ranking, struct ranked *entry, rank_t rank);
/* The entry need not be in it. */
void ranking_remove(struct ranking *ranking, struct ranked *entry);
/* The lowest rank, and of equals the first placed; NULL if it is empty. */
struct ranked *ranking_first(struct ranking *ranking);

/* The struct whose `member` a pointer points at. */
#define OWNER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#endif
