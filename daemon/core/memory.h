/* Pooled memory of one kind. Blocks are created and destroyed on libuv's threads. */
#ifndef CORE_MEMORY_H
#define CORE_MEMORY_H

#include <uv.h>

#include "daemon/core/progress.h"
#include "daemon/memory/pool.h"

/* Spare memory stays this long, so that a job after a pause allocates nothing. */
#define MEMORY_SPARE_MS 600000

struct memory {
    struct gpu *gpu;
    enum gpu_memory kind;
    struct pool pool;
    /* Work in flight will give back all of pool.used but these two parts. Clients will soon free
     * the second. */
    uint64_t kept, temporary;
    unsigned changing; /* blocks being created or destroyed */
    uint64_t changes;  /* that have ended */
    uint64_t spare_limit;
    uv_timer_t trim;
    uv_work_t survey; /* asks the driver for the next member */
    uint64_t free_on_device;
    bool surveying, is_watched;
    bool is_scarce; /* on the device, as of the last survey */

    struct claim *starved; /* the claim that has waited longest for room */
    unsigned overtakes;    /* of it, by others */

    uv_work_t shrink;
    struct slab_list evicted, destroying;
};

/* The wish for a region. It starts as zeroes but for the first seven members. */
struct claim {
    uint64_t size;
    bool impatient; /* its job holds a region already, so it waits for nothing but the driver */
    bool blocks_temporaries; /* Its client cannot free its temporary buffers while the claim waits.
                              */
    bool is_lasting;         /* It is for an ordinary buffer. */
    bool only_reuses;  /* It waits for its client's jobs in flight rather than grow the pool. */
    bool is_temporary; /* It is for a temporary buffer. */
    uint64_t beside;   /* the part of memory.temporary that earlier claims of its request hold */
    struct region region;

    bool growing; /* a thread is using the claim */
    bool refused; /* by the driver, which is asked again once nothing else can make room */
    bool failed;
    struct memory *memory;
    struct slab *slab;
    struct error *error;
    uv_work_t work;
};

/* Up to `spare_limit` bytes that have been released stay ready for MEMORY_SPARE_MS. */
void memory_init(struct memory *memory, uv_loop_t *loop, struct gpu *gpu, enum gpu_memory kind,
                 uint64_t limit, uint64_t spare_limit);
/* Once the loop has ended, and every region has been released. */
void memory_finish(struct memory *memory);

/* Keeps `is_scarce` up to date even while no memory is spare. */
void memory_watch(struct memory *memory, bool is_watched);

/* Gives back every spare block, and returns whether none of any kind is left. */
bool memory_drain(struct memory *memory);

/* Sets claim->region. It waits, rather than fails, while work in flight or the end of a
 * temporary buffer may yet make room. `error` must last as long as the claim. */
enum progress memory_claim(struct memory *memory, struct claim *claim, struct error *error);
/* Ends a claim that is not growing, and releases its region if it has one. */
void memory_unclaim(struct memory *memory, struct claim *claim);
void memory_release(struct memory *memory, struct region *region);

/* True if work in flight or the driver may yet give memory back. */
bool memory_is_in_flux(const struct memory *memory);

#endif
