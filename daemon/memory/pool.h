/* The bookkeeping of pooled memory of one kind. It never calls the driver: its owner creates and
 * destroys the blocks, where that may take its time. */
#ifndef GPU_POOL_H
#define GPU_POOL_H

#include <sys/queue.h>

#include "daemon/gpu/block.h"

/* Sizes up to POOL_LARGEST_SLOT are rounded up to a power of two and share slabs. */
#define POOL_CLASSES 13
#define POOL_LARGEST_SLOT ((uint64_t)GPU_ALIGNMENT << (POOL_CLASSES - 1))

/* A block cut into equal slots. A large region has a slab of one slot to itself. */
struct slab {
    TAILQ_ENTRY(slab) open_link, spare_link;
    struct gpu_block *block;
    uint64_t size;
    uint64_t slot_size;
    uint64_t spare_since;
    uint32_t free_count;
    uint16_t free_slots[];
};
TAILQ_HEAD(slab_list, slab);

struct region {
    struct slab *slab; /* NULL for no region */
    struct gpu_place place;
};

struct pool {
    uint64_t limit;
    uint64_t reserved;                       /* in slabs, from pool_reserve() to pool_forget() */
    uint64_t used;                           /* in slots that are taken */
    uint64_t spare;                          /* in slabs with no slot taken */
    uint32_t spare_count;                    /* of those slabs */
    struct slab_list open[POOL_CLASSES + 1]; /* with a free slot; the last holds the large ones */
    struct slab_list spares;                 /* the oldest first */
};

void pool_init(struct pool *pool, uint64_t limit);
/* What a region of this size, which is at most the limit, takes of a new slab. */
uint64_t pool_slot_size(uint64_t size);

/* False if no slab has room. Unless it `fits_closely`, a large region may take twice its size. */
bool pool_take(struct pool *pool, uint64_t size, bool fits_closely, struct region *region);
void pool_give(struct pool *pool, struct region *region, uint64_t now);

/* Growing: reserve a slab for a region of this size, give it a block of slab->size bytes, then take
 * the region from it. The limit must have room for one slot; NULL is for want of host memory. */
struct slab *pool_reserve(struct pool *pool, uint64_t size);
void pool_take_first(struct pool *pool, struct slab *slab, struct region *region);

/* Shrinking: evict the oldest spare slab, unless it became spare after `latest`; destroy its block;
 * then forget it. A reserved slab that got no block is forgotten too. */
struct slab *pool_evict(struct pool *pool, uint64_t latest);
void pool_forget(struct pool *pool, struct slab *slab);

#endif
