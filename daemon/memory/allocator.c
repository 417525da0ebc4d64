#include "daemon/memory/allocator.h"

#include <inttypes.h>
#include <sys/param.h>

#include "daemon/memory/host_block.h"
#include "proto/bounds.h"

/* Spare memory past the limit, or past this many blocks, stays just long enough for a job that
 * repeats. */
#define EXCESS_MS 2000
#define MAX_SPARE_BLOCKS 512
#define TRIM_PERIOD_MS 250
/* With nothing to trim, the timer only follows the device's free memory, and wakes less often. */
#define WATCH_PERIOD_MS 2000
/* Other programs may soon need the device's memory once less than this part of it is free. */
#define SCARCE_DIVISOR 8
/* This much spare host memory stays for good, so that a small job allocates nothing. */
#define WARM_HOST_BYTES (UINT64_C(8) << 20)
/* Other claims pass one that waits for memory only this often. Then they wait behind it, so that
 * work in flight drains and the waiting claim either fits or never will. */
#define MAX_OVERTAKES 64

uint64_t claim_bytes(const struct claim *claim) {
    return pool_slot_size(MIN(claim->size, PROTO_MAX_SPAN_BYTES));
}

void allocator_init(struct allocator *allocator, uv_loop_t *loop, struct gpu *gpu,
                    enum gpu_memory kind, uint64_t limit, uint64_t spare_limit) {
    *allocator = (struct allocator){.gpu = gpu, .kind = kind, .spare_limit = spare_limit};
    pool_init(&allocator->pool, limit);
    TAILQ_INIT(&allocator->evicted);
    TAILQ_INIT(&allocator->destroying);
    uv_timer_init(loop, &allocator->trim);
    allocator->trim.data = allocator->shrink.data = allocator->query.data = allocator;
}

void allocator_finish(struct allocator *allocator) {
    for (struct slab *slab; (slab = pool_evict(&allocator->pool, UINT64_MAX));) {
        host_block_destroy(allocator->gpu, slab->block);
        pool_forget(&allocator->pool, slab);
    }
}

static void start_shrink(struct allocator *allocator);

static void destroy_blocks(uv_work_t *work) {
    struct allocator *allocator = work->data;
    TAILQ_EACH(slab, &allocator->destroying, spare_link)
        host_block_destroy(allocator->gpu, slab->block);
}

static void on_blocks_destroyed(uv_work_t *work, int status) {
    (void)status;
    struct allocator *allocator = work->data;
    TAILQ_EACH_SAFE(slab, &allocator->destroying, spare_link) {
        pool_forget(&allocator->pool, slab);
        allocator->pending_blocks--;
        allocator->finished_blocks++;
    }
    TAILQ_INIT(&allocator->destroying);
    start_shrink(allocator);
}

static void start_shrink(struct allocator *allocator) {
    if (!TAILQ_EMPTY(&allocator->destroying) || TAILQ_EMPTY(&allocator->evicted))
        return;
    TAILQ_CONCAT(&allocator->destroying, &allocator->evicted, spare_link);
    uv_queue_work(allocator->trim.loop, &allocator->shrink, destroy_blocks, on_blocks_destroyed);
}

static bool evict(struct allocator *allocator, uint64_t latest) {
    struct slab *slab = pool_evict(&allocator->pool, latest);
    if (slab) {
        TAILQ_INSERT_TAIL(&allocator->evicted, slab, spare_link);
        allocator->pending_blocks++;
    }
    return slab != NULL;
}

/* shrink() gives back the slabs that have been spare since `latest`, down to `floor` spare bytes.
 */
static void shrink(struct allocator *allocator, uint64_t latest, uint64_t floor) {
    while (allocator->pool.spare > floor && evict(allocator, latest))
        continue;
    start_shrink(allocator);
}

bool allocator_drain(struct allocator *allocator) {
    shrink(allocator, UINT64_MAX, 0);
    return allocator->pool.reserved == 0 && !allocator->is_querying;
}

static uint64_t warm_bytes(const struct allocator *allocator) {
    return allocator->kind == GPU_MEMORY_HOST ? WARM_HOST_BYTES : 0;
}

static uint64_t time_before(const struct allocator *allocator, uint64_t ms) {
    uint64_t now = uv_now(allocator->trim.loop);
    return now > ms ? now - ms : 0;
}

static void query(uv_work_t *work) {
    struct allocator *allocator = work->data;
    allocator->free_on_device = gpu_free_memory(allocator->gpu);
}

static void on_queried(uv_work_t *work, int status) {
    (void)status;
    struct allocator *allocator = work->data;
    allocator->is_querying = false;
    /* Scarcity ends only with twice as much free, or the memory that is given back here would end
     * it. */
    uint64_t least = gpu_info(allocator->gpu)->memory_size / SCARCE_DIVISOR;
    allocator->is_scarce = allocator->free_on_device < (allocator->is_scarce ? 2 * least : least);
    if (allocator->is_scarce)
        shrink(allocator, time_before(allocator, TRIM_PERIOD_MS), 0);
}

/* trim_period() returns 0 if the timer is not needed. */
static uint64_t trim_period(const struct allocator *allocator) {
    if (allocator->pool.spare > warm_bytes(allocator))
        return TRIM_PERIOD_MS;
    return allocator->is_watched ? WATCH_PERIOD_MS : 0;
}

static void on_trim(uv_timer_t *timer) {
    struct allocator *allocator = timer->data;
    while (allocator->pool.spare_count > MAX_SPARE_BLOCKS &&
           evict(allocator, time_before(allocator, EXCESS_MS)))
        continue;
    shrink(allocator, time_before(allocator, EXCESS_MS),
           MAX(allocator->spare_limit, warm_bytes(allocator)));
    shrink(allocator, time_before(allocator, ALLOCATOR_SPARE_MS), warm_bytes(allocator));
    uint64_t period = trim_period(allocator);
    if (allocator->kind == GPU_MEMORY_DEVICE && period && !allocator->is_querying) {
        allocator->is_querying = true;
        uv_queue_work(timer->loop, &allocator->query, query, on_queried);
    }
    if (period)
        uv_timer_start(timer, on_trim, period, period);
    else
        uv_timer_stop(timer);
}

static void start_trimming(struct allocator *allocator) {
    uv_timer_t *timer = &allocator->trim;
    uint64_t period = trim_period(allocator);
    if (period && (!uv_is_active((uv_handle_t *)timer) || period < uv_timer_get_repeat(timer)))
        uv_timer_start(timer, on_trim, period, period);
}

void allocator_watch(struct allocator *allocator, bool is_watched) {
    allocator->is_watched = is_watched;
    start_trimming(allocator);
}

void allocator_release(struct region *region) {
    if (!region->slab)
        return;
    struct allocator *allocator = region_allocator(region);
    pool_give(&allocator->pool, region, uv_now(allocator->trim.loop));
    start_trimming(allocator);
}

static void create_block(uv_work_t *work) {
    struct claim *claim = work->data;
    const struct allocator *allocator = claim->allocator;
    struct slab *slab = claim->slab;
    slab->block = claim->spills
                      ? host_block_create(allocator->gpu, allocator->imports, slab->size,
                                          claim->headroom, claim->error)
                      : gpu_block_create(allocator->gpu, allocator->kind, slab->size, claim->error);
}

static void on_block_created(uv_work_t *work, int status) {
    (void)status;
    struct claim *claim = work->data;
    struct allocator *allocator = claim->allocator;
    *claim->in_thread = false;
    allocator->pending_blocks--;
    allocator->finished_blocks++;
    if (claim->slab->block) {
        pool_take_first(&allocator->pool, claim->slab, &claim->region);
        return;
    }
    pool_forget(&allocator->pool, claim->slab);
    claim->failed = claim->refused;
    claim->refused = true;
}

static enum progress grow(struct allocator *allocator, struct claim *claim, struct error *error) {
    claim->slab = pool_reserve(&allocator->pool, claim->size);
    if (!claim->slab)
        return PROGRESS_FAIL(error, VKM_NO_MEMORY, "no host memory for a slab");
    *claim->in_thread = true;
    claim->error = error;
    claim->work.data = claim;
    allocator->pending_blocks++;
    uv_queue_work(allocator->trim.loop, &claim->work, create_block, on_block_created);
    return PROGRESS_WAITING;
}

static enum progress report_full(const struct allocator *allocator, const struct claim *claim,
                                 struct error *error) {
    if (claim->spills)
        return PROGRESS_FAIL(error, VKM_NO_MEMORY,
                             "the daemon holds %" PRIu64 " of the %" PRIu64
                             " that its --max-spill allows; raise it, or split the arrays",
                             allocator->pool.reserved, allocator->pool.limit);
    if (claim->holds_region)
        return PROGRESS_FAIL(error, VKM_NO_MEMORY,
                             "the device's memory has no room for %" PRIu64
                             " more bytes: buffers and jobs hold %" PRIu64 " of the %" PRIu64
                             " that the daemon may use",
                             claim->size, allocator->pool.used, allocator->pool.limit);
    return PROGRESS_FAIL(
        error, VKM_NO_MEMORY,
        "the device's memory has no room for %" PRIu64 " bytes: buffers hold %" PRIu64
        " of the %" PRIu64 " that the daemon may use",
        claim->size, allocator->kept + allocator->temporary, allocator->pool.limit);
}

bool allocator_may_free_more(const struct allocator *allocator) {
    return allocator->pending_blocks ||
           allocator->pool.used > allocator->kept + allocator->temporary;
}

/* A claim that blocks temporary buffers never queues behind the starved claim, which may be waiting
 * for those buffers. While the starved claim does wait for temporary buffers, only claims for new
 * ones need to stay behind it. */
static bool must_yield(const struct allocator *allocator, const struct claim *claim) {
    const struct claim *starved = allocator->starved;
    if (!starved || starved == claim || claim->holds_region || claim->blocks_temporaries ||
        claim->held_by_request)
        return false;
    bool awaits_temporaries =
        allocator->temporary > starved->held_by_request &&
        (starved->refused ||
         starved->size > allocator->pool.limit - allocator->kept - allocator->temporary);
    return claim->is_temporary_buffer ||
           (!awaits_temporaries && allocator->overtakes >= MAX_OVERTAKES);
}

static bool is_worth_waiting(const struct allocator *allocator, const struct claim *claim) {
    if (claim->holds_region)
        return !TAILQ_EMPTY(&allocator->destroying);
    return allocator_may_free_more(allocator) ||
           (!claim->blocks_temporaries && allocator->temporary > claim->held_by_request);
}

static enum pool_fit fit_for(const struct pool *pool, const struct claim *claim) {
    if (claim->spills)
        return POOL_FIT_EXACT; /* Spill memory is promised by the byte. */
    /* With little memory left, a loose fit could take what the next claim needs. */
    return claim->is_ordinary_buffer || pool->used + 2 * claim->size > pool->limit / 2
               ? POOL_FIT_CLOSE
               : POOL_FIT_LOOSE;
}

/* If attempt() waits and has started no thread, the claim is waiting for memory to be freed. */
static enum progress attempt(struct allocator *allocator, struct claim *claim,
                             struct error *error) {
    struct pool *pool = &allocator->pool;
    uint64_t largest = gpu_info(allocator->gpu)->largest_block;
    uint64_t unavailable = allocator->kept + (claim->blocks_temporaries ? allocator->temporary
                                                                        : claim->held_by_request);
    if (claim->size > pool->limit - unavailable)
        return report_full(allocator, claim, error);
    if (!claim->spills && claim_bytes(claim) > largest)
        return PROGRESS_FAIL(error, VKM_NO_MEMORY,
                             "the device's memory has no room for %" PRIu64
                             " bytes in one piece: its limit is %" PRIu64,
                             claim->size, largest);
    if (must_yield(allocator, claim))
        return PROGRESS_WAITING;
    if (pool_take(pool, claim->size, fit_for(pool, claim), &claim->region))
        return PROGRESS_DONE;
    if (claim->only_reuses)
        return PROGRESS_WAITING;

    bool fits = pool_slot_size(claim->size) <= pool->limit - pool->reserved;
    if (fits && !claim->refused)
        return grow(allocator, claim, error);
    shrink(allocator, UINT64_MAX, 0);
    if (is_worth_waiting(allocator, claim))
        return PROGRESS_WAITING;
    return fits ? grow(allocator, claim, error) : report_full(allocator, claim, error);
}

static void stop_starving(struct allocator *allocator, const struct claim *claim) {
    if (allocator->starved == claim) {
        allocator->starved = NULL;
        allocator->overtakes = 0;
    }
}

enum progress allocator_claim(struct allocator *allocator, struct claim *claim, bool *in_thread,
                              struct error *error) {
    claim->allocator = allocator;
    claim->in_thread = in_thread;
    if (claim->region.slab)
        return PROGRESS_DONE;
    if (*claim->in_thread)
        return PROGRESS_WAITING;
    if (claim->failed)
        return done_if(!claim->spills && FAIL_IN(error, "%" PRIu64 " bytes", claim->size));
    enum progress progress = attempt(allocator, claim, error);
    if (progress == PROGRESS_WAITING && !*claim->in_thread) {
        if (!claim->only_reuses && !allocator->starved)
            allocator->starved = claim;
        return progress;
    }
    stop_starving(allocator, claim);
    if (allocator->starved && progress != PROGRESS_FAILED)
        allocator->overtakes++;
    return progress;
}

void allocator_unclaim(struct claim *claim) {
    if (claim->allocator)
        stop_starving(claim->allocator, claim);
    allocator_release(&claim->region);
}
