/* A pool divides blocks of device or host memory into regions. It only keeps the books and never
 * calls the driver: the allocator that owns it creates and destroys the blocks. */
#pragma once

#include <sys/queue.h>

#include "daemon/gpu/block.h"

/* Sizes up to POOL_LARGEST_SLOT are rounded up to a power of two and share slabs. */
#define POOL_CLASSES 13
#define POOL_LARGEST_SLOT ((uint64_t)GPU_ALIGNMENT << (POOL_CLASSES - 1))

/* A slab is a block that is cut into equal slots. A large region has a one-slot slab to itself. */
struct slab {
    TAILQ_ENTRY(slab) open_link, spare_link;
    struct pool *pool;
    struct gpu_block *block;
    uint64_t size;
    uint64_t slot_size;
    uint64_t spare_since;
    uint32_t free_count;
    uint16_t free_slots[];
};
TAILQ_HEAD(slab_list, slab);

/* A region is one slot of a slab. */
struct region {
    struct slab *slab; /* NULL for no region */
    struct gpu_place place;
    uint64_t *tally; /* a count that includes the slot's bytes until they are given back, or NULL */
};

static inline void region_add_to_tally(struct region *region, uint64_t *tally) {
    region->tally = tally;
    *tally += region->slab->slot_size;
}

/* region_address() returns the region's address on the device, or 0 for no region. */
static inline uint64_t region_address(const struct region *region) {
    return region->place.block ? region->place.block->address + region->place.offset : 0;
}

struct pool {
    uint64_t limit;
    uint64_t reserved;    /* bytes in slabs, from pool_reserve() to pool_forget() */
    uint64_t used;        /* bytes in slots that are taken */
    uint64_t spare;       /* bytes in slabs with no slot taken */
    uint32_t spare_count; /* slabs with no slot taken */
    struct slab_list open[POOL_CLASSES + 1]; /* slabs with a free slot, by class; large last */
    struct slab_list spare_slabs;            /* the oldest first */
};

void pool_init(struct pool *pool, uint64_t limit);
/* pool_slot_size() returns the bytes that a region of this size takes in a new slab. The size is at
 * most the pool's limit. */
uint64_t pool_slot_size(uint64_t size);

/* A large region may get a slot of twice its size, of an eighth more, or of just its size. */
enum pool_fit { POOL_FIT_LOOSE, POOL_FIT_CLOSE, POOL_FIT_EXACT };

/* pool_take() returns false if no slab has a slot for the size. */
bool pool_take(struct pool *pool, uint64_t size, enum pool_fit fit, struct region *region);
void pool_give(struct pool *pool, struct region *region, uint64_t now);

/* To grow the pool, the owner reserves a slab for a region of some size, gives the slab a block of
 * slab->size bytes, and takes the region from it. The limit must leave space for one slot.
 * pool_reserve() returns NULL if host memory runs out. */
struct slab *pool_reserve(struct pool *pool, uint64_t size);
void pool_take_first(struct pool *pool, struct slab *slab, struct region *region);

/* To shrink the pool, the owner evicts the oldest spare slab, destroys its block, and forgets the
 * slab. pool_evict() returns NULL if no slab has been spare since the time `latest`. The owner also
 * forgets a reserved slab that got no block. */
struct slab *pool_evict(struct pool *pool, uint64_t latest);
void pool_forget(struct pool *pool, struct slab *slab);
