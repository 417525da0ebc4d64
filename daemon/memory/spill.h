/* Spill memory is host memory that takes the place of device memory, for the arrays and scratch of
 * a job that do not fit on the device. Kernels reach it by address as they do any other, so the job
 * runs the same plan and gives the same bits.
 *
 * A job is promised all its spill memory at once, and holds none while it waits for that. So jobs
 * cannot deadlock over it, and those that fit on the device never wait behind one that does not.
 * Only the event loop may use this module. */
#pragma once

#include "daemon/memory/allocator.h"

/* A spill account counts one user's spill memory. */
struct spill_account {
    uint64_t held; /* in regions, and promised */
    uint64_t kept; /* the part in buffers that no job waits for any longer */
};

/* The device owns this record of all users' spill memory. */
struct spill_memory {
    struct allocator *allocator;
    uint64_t user_limit;
    uint64_t promised;      /* bytes that jobs may count on, but have yet to get */
    uint64_t spilled_bytes; /* bytes that jobs have got so far */
    TAILQ_HEAD(, spill) waiters;
};

/* A spill asks for one job's spill memory. Its owner zeroes it and sets the first group of members.
 * The account and the claims must last until spill_end(). */
struct spill {
    struct spill_account *account;
    struct claim *claims; /* Only those with `spills` belong to the spill. */
    uint32_t count;
    uint64_t headroom; /* host memory that the job's client will need for the results */
    bool cannot_wait;  /* Other jobs may be waiting for what the client holds. */
    bool gives_way;    /* With `cannot_wait`, the spill fails rather than pass one that waits. */

    enum { SPILL_NEW, SPILL_QUEUED, SPILL_PROMISED } state;
    bool waits_for_all; /* The host had too little beside other jobs, so this one goes alone. */
    uint64_t size, promised, largest;
    TAILQ_ENTRY(spill) link;
};

void spill_memory_init(struct spill_memory *memory, struct allocator *allocator, bool imports,
                       uint64_t user_limit);

static inline bool spill_is_allowed(const struct spill_memory *memory) {
    return memory->user_limit >= GPU_ALIGNMENT;
}

/* spill_claim() gives each of the spill's claims a region. It waits while other jobs hold what the
 * limits allow or the host has. `in_thread` and `error` are as for allocator_claim(). */
enum progress spill_claim(struct spill_memory *memory, struct spill *spill, bool *in_thread,
                          struct error *error);
/* spill_end() ends any wait or promise, and zeroes the spill. The claims keep their regions. */
void spill_end(struct spill_memory *memory, struct spill *spill);
