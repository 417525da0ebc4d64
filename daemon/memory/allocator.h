/* An allocator hands out regions of one kind of memory without blocking the event loop. It grows
 * and shrinks its pool on libuv's threads, and decides which claims wait when memory is short. */
#pragma once

#include <uv.h>

#include "daemon/base/progress.h"
#include "daemon/memory/pool.h"
#include "proto/containers.h"

/* Spare memory stays this long, so that a job after a pause allocates nothing. */
#define ALLOCATOR_SPARE_MS 600000

/* The device owns one allocator for each kind of memory. Only the event loop may use it. */
struct allocator {
    struct gpu *gpu;
    enum gpu_memory kind;
    bool imports; /* Spill memory is mapped by the daemon, and imported by the driver. */
    struct pool pool;
    /* These are the bytes in ordinary buffers, and in temporary buffers, which clients will soon
     * free. Work in flight will give back the rest of pool.used. */
    uint64_t kept, temporary;
    unsigned pending_blocks;  /* blocks that threads are creating or destroying */
    uint64_t finished_blocks; /* blocks that they have created or destroyed so far */
    uint64_t spare_limit;
    uv_timer_t trim;

    /* A thread asks the driver how much of the device's memory no program holds. */
    uv_work_t query;
    uint64_t free_on_device;
    bool is_querying, is_watched;
    bool is_scarce; /* Little was free at the last query. */

    struct claim *starved; /* the claim that has waited longest for memory */
    unsigned overtakes;    /* how many other claims have passed it */

    uv_work_t shrink;
    struct slab_list evicted, destroying;
};

/* A claim asks for one region. Its owner zeroes it and sets the first group of members. */
struct claim {
    uint64_t size;
    uint64_t held_by_request; /* the part of `temporary` that the request's earlier claims hold */
    bool holds_region;        /* The job has a region already, and so waits only for the driver. */
    bool blocks_temporaries;  /* The client cannot free its temporary buffers meanwhile. */
    bool only_reuses;         /* The claim waits for the client's jobs rather than grow the pool. */
    bool is_ordinary_buffer, is_temporary_buffer;
    bool spills;       /* The claim is for spill memory, and belongs to a `struct spill`. */
    uint64_t headroom; /* host memory that must stay available beside new spill memory */

    bool refused; /* The driver refused once, and is asked again when nothing else can help. */
    bool failed;
    struct region region;
    struct allocator *allocator; /* NULL until allocator_claim() has been called */
    struct slab *slab;
    bool *in_thread;
    struct error *error;
    uv_work_t work;
};

/* claim_bytes() returns what a claim counts for against the limits. Such sizes add up safely. */
uint64_t claim_bytes(const struct claim *claim);

/* region_allocator() returns the allocator of a region that has a slab. */
static inline struct allocator *region_allocator(const struct region *region) {
    return CONTAINER_OF(region->slab->pool, struct allocator, pool);
}

static inline bool region_is_spilled(const struct region *region) {
    return region->slab && region_allocator(region)->kind == GPU_MEMORY_SPILL;
}

/* Up to `spare_limit` released bytes stay in the pool for ALLOCATOR_SPARE_MS. */
void allocator_init(struct allocator *allocator, uv_loop_t *loop, struct gpu *gpu,
                    enum gpu_memory kind, uint64_t limit, uint64_t spare_limit);
/* allocator_finish() destroys the blocks, once the loop has ended and every region is released. */
void allocator_finish(struct allocator *allocator);

/* While the allocator is watched, `is_scarce` stays up to date even if no memory is spare. */
void allocator_watch(struct allocator *allocator, bool is_watched);
/* allocator_drain() starts to give every spare block back to the driver. It returns true once the
 * allocator holds no block and no thread uses it. */
bool allocator_drain(struct allocator *allocator);

/* allocator_claim() sets claim->region. It waits, rather than fails, while work in flight or the
 * end of a temporary buffer may yet free enough. *in_thread is true while a thread uses the claim,
 * which must then be left alone. `in_thread` and `error` must last as long as the claim. */
enum progress allocator_claim(struct allocator *allocator, struct claim *claim, bool *in_thread,
                              struct error *error);
/* allocator_unclaim() ends a claim, and releases its region if it has one. */
void allocator_unclaim(struct claim *claim);
void allocator_release(struct region *region);

/* allocator_may_free_more() is true if work in flight or the driver may yet give memory back. */
bool allocator_may_free_more(const struct allocator *allocator);
