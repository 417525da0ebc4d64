/* Freed blocks of one size, kept for reuse. Beyond a few, malloc() takes a lock and sorts its bins,
 * which comes to a quarter of the daemon's work on a small job. */
#ifndef CORE_SPARES_H
#define CORE_SPARES_H

#include <stdlib.h>

#ifdef __SANITIZE_ADDRESS__
#define SPARES_KEPT 0 /* so that it sees every use after free */
#else
#define SPARES_KEPT SPARES_MAX
#endif

/* For the submissions in flight, and the next. */
#define SPARES_MAX 4096

/* Starts as zeroes but for `size`. Larger blocks are not kept. */
struct spares {
    size_t size;
    unsigned count;
    void *blocks[SPARES_MAX];
};

/* Like malloc(), and free() may take the result. */
static inline void *spares_take(struct spares *spares, size_t size) {
    if (size > spares->size)
        return malloc(size);
    if (!spares->count)
        return malloc(spares->size);
    return spares->blocks[--spares->count];
}

/* With the size that it was taken for. */
static inline void spares_give(struct spares *spares, void *block, size_t size) {
    if (size > spares->size || spares->count == SPARES_KEPT)
        free(block);
    else
        spares->blocks[spares->count++] = block;
}

static inline void spares_clear(struct spares *spares) {
    while (spares->count)
        free(spares->blocks[--spares->count]);
}

#endif
