#include "daemon/device/priority_queue.h"

static int compare(const struct priority_entry *a, const struct priority_entry *b) {
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

RB_GENERATE_STATIC(priority_tree, priority_entry, link, compare)

void priority_queue_place(struct priority_queue *queue, struct priority_entry *entry, rank_t rank) {
    priority_queue_remove(queue, entry);
    entry->rank = rank;
    entry->arrival = ++queue->arrivals;
    RB_INSERT(priority_tree, &queue->tree, entry);
}

void priority_queue_remove(struct priority_queue *queue, struct priority_entry *entry) {
    if (entry->arrival)
        RB_REMOVE(priority_tree, &queue->tree, entry);
    entry->arrival = 0;
}

struct priority_entry *priority_queue_first(struct priority_queue *queue) {
    return RB_MIN(priority_tree, &queue->tree);
}
