/* Pooled memory of one kind. Blocks are created and destroyed on libuv's threads. */
#ifndef CORE_MEMORY_H
#define CORE_MEMORY_H

#include <uv.h>

#include "daemon/core/progress.h"
#include "daemon/gpu/pool.h"

struct memory {
    struct gpu *gpu;
    enum gpu_memory kind;
    struct pool pool;
    uint64_t kept;     /* the part of pool.used that no work in flight will give back */
    unsigned changing; /* blocks being created or destroyed */
    uint64_t changes;  /* that have ended */
    uv_timer_t trim;

    struct claim *starved; /* the claim that has waited longest for room */
    unsigned overtakes;    /* of it, by others */

    uv_work_t shrink;
    struct slab_list evicted, destroying;
};

/* The wish for a region. It starts as zeroes but for `size` and `impatient`. */
struct claim {
    uint64_t size;
    bool impatient; /* its job holds a region already, so it waits for nothing but the driver */
    struct region region;

    bool growing; /* a thread is using the claim */
    bool refused; /* by the driver, which is asked again once nothing else can make room */
    bool failed;
    struct memory *memory;
    struct slab *slab;
    struct error *error;
    uv_work_t work;
};

void memory_init(struct memory *memory, uv_loop_t *loop, struct gpu *gpu, enum gpu_memory kind,
                 uint64_t limit);
/* Once the loop has ended, and every region has been released. */
void memory_finish(struct memory *memory);

/* Gives back every spare block, and returns whether none of any kind is left. */
bool memory_drain(struct memory *memory);

/* Sets claim->region. It waits, rather than fails, while work in flight may yet make room. `error`
 * must last as long as the claim. */
enum progress memory_claim(struct memory *memory, struct claim *claim, struct error *error);
/* Ends a claim that is not growing, and releases its region if it has one. */
void memory_unclaim(struct memory *memory, struct claim *claim);
void memory_release(struct memory *memory, struct region *region);

/* Marks a region as one that a client keeps, so that no claim waits for it; and undoes that. */
void memory_keep(struct memory *memory, const struct region *region);
void memory_unkeep(struct memory *memory, const struct region *region);

#endif
