/* A priority queue whose entries lie inside their owners, so that adding one cannot fail. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <uv/tree.h>

/* A rank is wide enough to count the bytes that a GPU moves in centuries. */
__extension__ typedef unsigned __int128 rank_t;

struct priority_entry {
    rank_t rank;
    uint64_t arrival; /* This number breaks ties. It is 0 while the entry is in no queue. */
    RB_ENTRY(priority_entry) link;
};

/* A queue and its entries start as zeroes. */
struct priority_queue {
    RB_HEAD(priority_tree, priority_entry) tree;
    uint64_t arrivals;
};

/* priority_queue_place() adds the entry, or moves it to a new rank. */
void priority_queue_place(struct priority_queue *queue, struct priority_entry *entry, rank_t rank);
/* priority_queue_remove() also accepts an entry that is in no queue. */
void priority_queue_remove(struct priority_queue *queue, struct priority_entry *entry);
/* priority_queue_first() returns the entry of the lowest rank, and among equals the one placed
 * first. It returns NULL if the queue is empty. */
struct priority_entry *priority_queue_first(struct priority_queue *queue);
