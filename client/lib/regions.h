/* Which parts of some shared buffers are in use. A search goes on from the last region that it
 * gave, so it is short when regions come back in about the order that they were given. */
#ifndef LIB_REGIONS_H
#define LIB_REGIONS_H

#include <stdint.h>
#include <sys/queue.h>

#include "client/lib/mapping.h"

/* Kernels take the same paths here as in a buffer of their own, so results have the same bits. */
#define REGION_ALIGNMENT 256

struct region {
    struct chunk *chunk;
    uint64_t offset;
    uint64_t size;
    TAILQ_ENTRY(region) entry;
};

/* One shared buffer. */
struct chunk {
    struct mapping mapping;
    uint64_t handle;
    struct region start; /* empty, so that every gap follows a region */
};

struct regions {
    TAILQ_HEAD(region_list, region) list; /* by chunk, then by offset */
    struct region *latest;
    uint64_t too_large; /* no gap has this size; 0 if that is not known */
};

static inline char *region_data(const struct region *region) {
    return region->chunk->mapping.data + region->offset;
}

void regions_init(struct regions *regions);
/* Takes the chunk over. */
void regions_add(struct regions *regions, struct chunk *chunk);
/* Frees the chunks, once every region has been released. */
void regions_clear(struct regions *regions);
/* NULL is allowed. */
void chunk_free(struct chunk *chunk);

/* Of more than 0 bytes. NULL if there is no such gap, or no memory. */
struct region *regions_reserve(struct regions *regions, uint64_t size);
/* NULL is allowed. */
void regions_release(struct regions *regions, struct region *region);

#endif
