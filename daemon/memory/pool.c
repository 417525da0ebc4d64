#include "daemon/memory/pool.h"

#include <stdlib.h>
#include <sys/param.h>

/* An allocation costs about the same up to a few MiB, and drivers limit their number, so a slab
 * has many slots. It stays small enough that one busy slot pins little. */
#define SLAB_SLOTS 64
#define SMALLEST_SLAB (UINT64_C(256) << 10)
#define LARGEST_SLAB (UINT64_C(8) << 20)
/* Drivers round to pages of this size anyway. */
#define LARGE_STEP (UINT64_C(64) << 10)
/* A close fit wastes no more than the size divided by this. */
#define CLOSE_WASTE_DIVISOR 8

void pool_init(struct pool *pool, uint64_t limit) {
    *pool = (struct pool){.limit = limit};
    for (int i = 0; i <= POOL_CLASSES; i++)
        TAILQ_INIT(&pool->open[i]);
    TAILQ_INIT(&pool->spare_slabs);
}

static unsigned class_of(uint64_t size) {
    unsigned index = 0;
    while (index < POOL_CLASSES && size > (uint64_t)GPU_ALIGNMENT << index)
        index++;
    return index;
}

uint64_t pool_slot_size(uint64_t size) {
    if (size > POOL_LARGEST_SLOT)
        return howmany(size, LARGE_STEP) * LARGE_STEP;
    return (uint64_t)GPU_ALIGNMENT << class_of(size);
}

static struct slab_list *open_list(struct pool *pool, const struct slab *slab) {
    return &pool->open[class_of(slab->slot_size)];
}

static bool is_empty(const struct slab *slab) {
    return slab->free_count * slab->slot_size == slab->size;
}

static void take_slot(struct pool *pool, struct slab *slab, struct region *region) {
    uint64_t slot = slab->free_slots[--slab->free_count];
    if (!slab->free_count)
        TAILQ_REMOVE(open_list(pool, slab), slab, open_link);
    pool->used += slab->slot_size;
    *region = (struct region){.slab = slab, .place = {slab->block, slot * slab->slot_size}};
}

static void end_spare(struct pool *pool, struct slab *slab) {
    TAILQ_REMOVE(&pool->spare_slabs, slab, spare_link);
    pool->spare -= slab->size;
    pool->spare_count--;
}

/* best_large_slab() picks the smallest slab that fits. Among equals it picks the one freed last, so
 * that the others can age and go back to the driver. */
static struct slab *best_large_slab(const struct pool *pool, uint64_t least, uint64_t most) {
    struct slab *best = NULL;
    for (struct slab *slab = TAILQ_LAST(&pool->open[POOL_CLASSES], slab_list);
         slab && !(best && best->size == least); slab = TAILQ_PREV(slab, slab_list, open_link)) {
        if (slab->size >= least && slab->size <= most && (!best || slab->size < best->size))
            best = slab;
    }
    return best;
}

bool pool_take(struct pool *pool, uint64_t size, enum pool_fit fit, struct region *region) {
    uint64_t least = pool_slot_size(size);
    uint64_t waste = least / (fit == POOL_FIT_CLOSE ? CLOSE_WASTE_DIVISOR : 1);
    uint64_t most = fit == POOL_FIT_EXACT ? least : least + waste;
    struct slab *slab = size > POOL_LARGEST_SLOT ? best_large_slab(pool, least, most)
                                                 : TAILQ_FIRST(&pool->open[class_of(size)]);
    if (!slab)
        return false;
    if (is_empty(slab))
        end_spare(pool, slab);
    take_slot(pool, slab, region);
    return true;
}

void pool_give(struct pool *pool, struct region *region, uint64_t now) {
    struct slab *slab = region->slab;
    struct slab_list *open = open_list(pool, slab);
    if (!slab->free_count)
        TAILQ_INSERT_HEAD(open, slab, open_link);
    slab->free_slots[slab->free_count++] = (uint16_t)(region->place.offset / slab->slot_size);
    pool->used -= slab->slot_size;
    if (region->tally)
        *region->tally -= slab->slot_size;
    *region = (struct region){0};
    if (!is_empty(slab))
        return;
    /* Slabs in use fill up first, so that an empty one stays empty and can be evicted. */
    TAILQ_REMOVE(open, slab, open_link);
    TAILQ_INSERT_TAIL(open, slab, open_link);
    slab->spare_since = now;
    TAILQ_INSERT_TAIL(&pool->spare_slabs, slab, spare_link);
    pool->spare += slab->size;
    pool->spare_count++;
}

struct slab *pool_reserve(struct pool *pool, uint64_t size) {
    uint64_t slot_size = pool_slot_size(size), slots = 1;
    if (slot_size <= POOL_LARGEST_SLOT) {
        uint64_t wanted = MIN(MAX(slot_size * SLAB_SLOTS, SMALLEST_SLAB), LARGEST_SLAB);
        /* Near the limit, a slab leaves most of the remaining bytes to other sizes. */
        uint64_t share = (pool->limit - pool->reserved) / POOL_CLASSES;
        slots = MAX(MIN(wanted, share) / slot_size, 1);
    }
    struct slab *slab = calloc(1, sizeof *slab + slots * sizeof *slab->free_slots);
    if (!slab)
        return NULL;
    slab->pool = pool;
    slab->size = slots * slot_size;
    slab->slot_size = slot_size;
    while (slots--)
        slab->free_slots[slab->free_count++] = (uint16_t)slots;
    pool->reserved += slab->size;
    return slab;
}

void pool_take_first(struct pool *pool, struct slab *slab, struct region *region) {
    TAILQ_INSERT_HEAD(open_list(pool, slab), slab, open_link);
    take_slot(pool, slab, region);
}

struct slab *pool_evict(struct pool *pool, uint64_t latest) {
    struct slab *slab = TAILQ_FIRST(&pool->spare_slabs);
    if (!slab || slab->spare_since > latest)
        return NULL;
    end_spare(pool, slab);
    TAILQ_REMOVE(open_list(pool, slab), slab, open_link);
    return slab;
}

void pool_forget(struct pool *pool, struct slab *slab) {
    pool->reserved -= slab->size;
    free(slab);
}
