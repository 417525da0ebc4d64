/* The allocator of the staging area, which hands out extents of its chunks. It is next-fit: a
 * search starts at the latest extent, and so is short if extents return in about their order. */
#pragma once

#include <stdint.h>
#include <sys/queue.h>

#include "client/lib/base/mapping.h"

/* With this alignment, kernels take the same paths as in a buffer of their own, and so results have
 * the same bits. */
#define EXTENT_ALIGNMENT 256

/* A range of a chunk that is in use. Its holder may read the first three fields without a lock. */
struct extent {
    struct chunk *chunk;
    uint64_t offset;
    uint64_t size;
    TAILQ_ENTRY(extent) entry;
};

/* One shared buffer, which an allocator owns once it has been added. */
struct chunk {
    struct mapping mapping;
    uint64_t handle;
    struct extents *allocator;
    struct extent start; /* an empty extent, so that every gap follows one */
};

/* The allocator. It is not thread-safe. */
struct extents {
    TAILQ_HEAD(extent_list, extent) list; /* by chunk, then by offset */
    struct extent *latest;
    uint64_t too_large; /* a size that no gap has, or 0 if none is known */
};

static inline char *extent_data(const struct extent *extent) {
    return extent->chunk->mapping.data + extent->offset;
}

void extents_init(struct extents *extents);
void extents_add_chunk(struct extents *extents, struct chunk *chunk);
/* extents_clear() frees the chunks. Every extent must have been released. */
void extents_clear(struct extents *extents);
/* chunk_free() frees a chunk that was never added. NULL is allowed. */
void chunk_free(struct chunk *chunk);

/* extents_reserve() needs a size above 0. It gives NULL if there is no such gap, or no memory. */
struct extent *extents_reserve(struct extents *extents, uint64_t size);
void extent_release(struct extent *extent);
