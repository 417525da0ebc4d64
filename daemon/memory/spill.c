#include "daemon/memory/spill.h"

#include <inttypes.h>
#include <sys/param.h>

#include "daemon/memory/host_block.h"

#define FOR_EACH_CLAIM(claim, spill)                                                               \
    for (struct claim * (claim) = (spill)->claims; (claim) < (spill)->claims + (spill)->count;     \
         (claim)++)

void spill_memory_init(struct spill_memory *memory, struct allocator *allocator, bool imports,
                       uint64_t user_limit) {
    *memory = (struct spill_memory){.allocator = allocator, .user_limit = user_limit};
    allocator->imports = imports;
    TAILQ_INIT(&memory->waiters);
}

static void measure(struct spill *spill) {
    FOR_EACH_CLAIM(claim, spill) {
        uint64_t size = claim->spills ? claim_bytes(claim) : 0;
        spill->size += size;
        spill->largest = MAX(spill->largest, size);
    }
}

static bool require_fit(uint64_t held, uint64_t size, uint64_t limit, const char *option,
                        struct error *error) {
    return held + size <= limit || FAIL(error, VKM_NO_MEMORY,
                                        "the daemon's %s allows %" PRIu64 ", of which %" PRIu64
                                        " are taken; raise it, or split the arrays",
                                        option, limit, held);
}

/* check_limits() leaves out what other jobs will give back, if the spill can wait for that. */
static bool check_limits(const struct spill_memory *memory, const struct spill *spill,
                         struct error *error) {
    const struct allocator *allocator = memory->allocator;
    uint64_t largest = host_block_largest(allocator->gpu, allocator->imports);
    uint64_t all = spill->cannot_wait ? allocator->pool.used + memory->promised : allocator->kept;
    uint64_t own = spill->cannot_wait ? spill->account->held : spill->account->kept;
    return require_fit(all, spill->size, allocator->pool.limit, "--max-spill", error) &&
           require_fit(own, spill->size, memory->user_limit, "--max-user-spill", error) &&
           (spill->largest <= largest ||
            FAIL(error, VKM_NO_MEMORY,
                 "the driver cannot use %" PRIu64 " in one piece: its limit is %" PRIu64
                 "; split the arrays",
                 spill->largest, largest));
}

/* in_jobs() returns the spill memory that jobs have or are promised, and will give back. */
static uint64_t in_jobs(const struct spill_memory *memory) {
    return memory->allocator->pool.used - memory->allocator->kept + memory->promised;
}

static bool fits_user(const struct spill_memory *memory, const struct spill *spill) {
    return spill->account->held + spill->size <= memory->user_limit;
}

/* Spills go in order of arrival, but one that waits for its own user holds up no other user. */
static bool has_turn(const struct spill_memory *memory, const struct spill *spill) {
    const struct pool *pool = &memory->allocator->pool;
    if (!fits_user(memory, spill) || pool->used + memory->promised + spill->size > pool->limit ||
        (spill->waits_for_all && in_jobs(memory)))
        return false;
    const struct spill *ahead = TAILQ_FIRST(&memory->waiters);
    while (ahead != spill && ahead->account != spill->account && !fits_user(memory, ahead))
        ahead = TAILQ_NEXT(ahead, link);
    return ahead == spill;
}

static void set_promised(struct spill_memory *memory, struct spill *spill, uint64_t bytes) {
    memory->promised += bytes - spill->promised;
    spill->account->held += bytes - spill->promised;
    spill->promised = bytes;
}

static enum progress await_promise(struct spill_memory *memory, struct spill *spill,
                                   struct error *error) {
    if (!check_limits(memory, spill, error))
        return PROGRESS_FAILED;
    if (!spill->cannot_wait && !has_turn(memory, spill))
        return PROGRESS_WAITING;
    if (spill->gives_way && !has_turn(memory, spill))
        return PROGRESS_FAIL(error, VKM_NO_MEMORY,
                             "other jobs are waiting for spill memory, and this connection holds "
                             "reserved buffers; free those first");
    TAILQ_REMOVE(&memory->waiters, spill, link);
    spill->state = SPILL_PROMISED;
    set_promised(memory, spill, spill->size);
    /* These claims wait only for the driver, since the promise has made room for them. */
    FOR_EACH_CLAIM(claim, spill) {
        if (claim->spills)
            *claim = (struct claim){.size = claim->size, .holds_region = true, .spills = true};
    }
    return PROGRESS_DONE;
}

/* The host must keep enough for this job's other claims and its results. Other jobs may need as
 * much again as they have, for their own results. */
static uint64_t headroom_for(const struct spill_memory *memory, const struct spill *spill,
                             const struct claim *claim) {
    uint64_t others = in_jobs(memory) - spill->size;
    return spill->promised - claim_bytes(claim) + spill->headroom + others;
}

static enum progress take_regions(struct spill_memory *memory, struct spill *spill, bool *in_thread,
                                  struct error *error) {
    FOR_EACH_CLAIM(claim, spill) {
        if (!claim->spills || claim->region.tally)
            continue;
        if (!claim->region.slab)
            claim->headroom = headroom_for(memory, spill, claim);
        enum progress progress = allocator_claim(memory->allocator, claim, in_thread, error);
        if (progress != PROGRESS_DONE)
            return progress;
        set_promised(memory, spill, spill->promised - claim_bytes(claim));
        region_add_to_tally(&claim->region, &spill->account->held);
        memory->spilled_bytes += claim_bytes(claim);
    }
    return PROGRESS_DONE;
}

/* queue_again() returns false unless the end of other jobs could help a spill that was refused. */
static bool queue_again(struct spill_memory *memory, struct spill *spill) {
    if (spill->cannot_wait || (spill->waits_for_all && in_jobs(memory) == spill->size))
        return false;
    FOR_EACH_CLAIM(claim, spill) {
        if (claim->spills)
            allocator_unclaim(claim);
    }
    set_promised(memory, spill, 0);
    spill->waits_for_all = true;
    spill->state = SPILL_QUEUED;
    TAILQ_INSERT_HEAD(&memory->waiters, spill, link);
    return true;
}

enum progress spill_claim(struct spill_memory *memory, struct spill *spill, bool *in_thread,
                          struct error *error) {
    if (spill->state == SPILL_NEW) {
        measure(spill);
        if (!spill->size)
            return PROGRESS_DONE;
        spill->state = SPILL_QUEUED;
        TAILQ_INSERT_TAIL(&memory->waiters, spill, link);
    }
    enum progress progress;
    do {
        progress =
            spill->state == SPILL_QUEUED ? await_promise(memory, spill, error) : PROGRESS_DONE;
        if (progress == PROGRESS_DONE)
            progress = take_regions(memory, spill, in_thread, error);
    } while (progress == PROGRESS_FAILED && error->status == VKM_NO_MEMORY &&
             spill->state == SPILL_PROMISED && queue_again(memory, spill));
    if (progress == PROGRESS_FAILED)
        error_prefix(error, "%" PRIu64 " bytes fit neither on the device nor in host memory",
                     spill->size);
    return progress;
}

void spill_end(struct spill_memory *memory, struct spill *spill) {
    if (spill->state == SPILL_QUEUED)
        TAILQ_REMOVE(&memory->waiters, spill, link);
    if (spill->promised)
        set_promised(memory, spill, 0);
    *spill = (struct spill){0};
}
