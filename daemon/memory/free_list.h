/* A free list keeps freed heap blocks of one size for reuse. Beyond a few blocks, malloc() takes a
 * lock and sorts its bins, which comes to a quarter of the daemon's work on a small job. */
#pragma once

#include <stdlib.h>

#ifdef __SANITIZE_ADDRESS__
#define FREE_LIST_LIMIT 0 /* AddressSanitizer then sees every use after free. */
#else
#define FREE_LIST_LIMIT FREE_LIST_CAPACITY
#endif

/* The capacity covers the submissions in flight and the next one. */
#define FREE_LIST_CAPACITY 4096

/* A free list starts as zeroes but for `size`, and belongs to one thread. It keeps no block that is
 * larger than `size`. */
struct free_list {
    size_t size;
    unsigned count;
    void *blocks[FREE_LIST_CAPACITY];
};

/* free_list_take() works like malloc(), and its result may also be passed to free(). */
static inline void *free_list_take(struct free_list *list, size_t size) {
    if (size > list->size)
        return malloc(size);
    if (!list->count)
        return malloc(list->size);
    return list->blocks[--list->count];
}

/* free_list_give() frees a block. `size` is what free_list_take() was asked for. */
static inline void free_list_give(struct free_list *list, void *block, size_t size) {
    if (size > list->size || list->count == FREE_LIST_LIMIT)
        free(block);
    else
        list->blocks[list->count++] = block;
}

static inline void free_list_clear(struct free_list *list) {
    while (list->count)
        free(list->blocks[--list->count]);
}
