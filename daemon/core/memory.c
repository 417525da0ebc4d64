#include "daemon/core/memory.h"

#include <inttypes.h>
#include <sys/param.h>

/* Past the limit on spare memory, or this many blocks, it stays just long enough for a job that
 * repeats. */
#define EXCESS_MS 2000
#define MAX_SPARE_BLOCKS 512
#define TRIM_PERIOD_MS 250
/* Other programs may soon need the device's memory once less than this part of it is free. */
#define SCARCE_DIVISOR 8
/* Spare host memory that stays for good, so that a small job allocates nothing. */
#define WARM_HOST_BYTES (UINT64_C(8) << 20)
/* Others pass a claim that waits for room only this often. Then they wait behind it, so that work
 * in flight drains and the claim either fits or never will. */
#define MAX_OVERTAKES 64

void memory_init(struct memory *memory, uv_loop_t *loop, struct gpu *gpu, enum gpu_memory kind,
                 uint64_t limit, uint64_t spare_limit) {
    *memory = (struct memory){.gpu = gpu, .kind = kind, .spare_limit = spare_limit};
    pool_init(&memory->pool, limit);
    TAILQ_INIT(&memory->evicted);
    TAILQ_INIT(&memory->destroying);
    uv_timer_init(loop, &memory->trim);
    memory->trim.data = memory->shrink.data = memory->survey.data = memory;
}

void memory_finish(struct memory *memory) {
    for (struct slab *slab; (slab = pool_evict(&memory->pool, UINT64_MAX));) {
        gpu_block_destroy(memory->gpu, slab->block);
        pool_forget(&memory->pool, slab);
    }
}

static void start_shrink(struct memory *memory);

static void destroy_blocks(uv_work_t *work) {
    struct memory *memory = work->data;
    for (struct slab *slab = TAILQ_FIRST(&memory->destroying); slab;
         slab = TAILQ_NEXT(slab, spare_link))
        gpu_block_destroy(memory->gpu, slab->block);
}

static void on_blocks_destroyed(uv_work_t *work, int status) {
    (void)status;
    struct memory *memory = work->data;
    for (struct slab *slab = TAILQ_FIRST(&memory->destroying), *next; slab; slab = next) {
        next = TAILQ_NEXT(slab, spare_link);
        pool_forget(&memory->pool, slab);
        memory->changing--;
        memory->changes++;
    }
    TAILQ_INIT(&memory->destroying);
    start_shrink(memory);
}

static void start_shrink(struct memory *memory) {
    if (!TAILQ_EMPTY(&memory->destroying) || TAILQ_EMPTY(&memory->evicted))
        return;
    TAILQ_CONCAT(&memory->destroying, &memory->evicted, spare_link);
    uv_queue_work(memory->trim.loop, &memory->shrink, destroy_blocks, on_blocks_destroyed);
}

static bool evict(struct memory *memory, uint64_t latest) {
    struct slab *slab = pool_evict(&memory->pool, latest);
    if (slab) {
        TAILQ_INSERT_TAIL(&memory->evicted, slab, spare_link);
        memory->changing++;
    }
    return slab != NULL;
}

/* Gives back the slabs that have been spare since `latest`, down to `floor` spare bytes. */
static void shrink(struct memory *memory, uint64_t latest, uint64_t floor) {
    while (memory->pool.spare > floor && evict(memory, latest))
        continue;
    start_shrink(memory);
}

bool memory_drain(struct memory *memory) {
    shrink(memory, UINT64_MAX, 0);
    return memory->pool.reserved == 0;
}

static uint64_t warm_bytes(const struct memory *memory) {
    return memory->kind == GPU_MEMORY_HOST ? WARM_HOST_BYTES : 0;
}

static uint64_t time_before(const struct memory *memory, uint64_t ms) {
    uint64_t now = uv_now(memory->trim.loop);
    return now > ms ? now - ms : 0;
}

static void survey(uv_work_t *work) {
    struct memory *memory = work->data;
    memory->free_on_device = gpu_free_memory(memory->gpu);
}

static void on_surveyed(uv_work_t *work, int status) {
    (void)status;
    struct memory *memory = work->data;
    memory->surveying = false;
    /* It ends only with twice as much free, or what is given back here would end it. */
    uint64_t least = gpu_info(memory->gpu)->memory_size / SCARCE_DIVISOR;
    memory->is_scarce = memory->free_on_device < (memory->is_scarce ? 2 * least : least);
    if (memory->is_scarce)
        shrink(memory, time_before(memory, TRIM_PERIOD_MS), 0);
}

static bool needs_trimming(const struct memory *memory) {
    return memory->pool.spare > warm_bytes(memory) || memory->is_watched;
}

static void on_trim(uv_timer_t *timer) {
    struct memory *memory = timer->data;
    while (memory->pool.spare_count > MAX_SPARE_BLOCKS &&
           evict(memory, time_before(memory, EXCESS_MS)))
        continue;
    shrink(memory, time_before(memory, EXCESS_MS), MAX(memory->spare_limit, warm_bytes(memory)));
    shrink(memory, time_before(memory, MEMORY_SPARE_MS), warm_bytes(memory));
    if (memory->kind == GPU_MEMORY_DEVICE && needs_trimming(memory) && !memory->surveying) {
        memory->surveying = true;
        uv_queue_work(timer->loop, &memory->survey, survey, on_surveyed);
    }
    if (!needs_trimming(memory))
        uv_timer_stop(timer);
}

static void start_trimming(struct memory *memory) {
    if (needs_trimming(memory) && !uv_is_active((uv_handle_t *)&memory->trim))
        uv_timer_start(&memory->trim, on_trim, TRIM_PERIOD_MS, TRIM_PERIOD_MS);
}

void memory_watch(struct memory *memory, bool is_watched) {
    memory->is_watched = is_watched;
    start_trimming(memory);
}

void memory_release(struct memory *memory, struct region *region) {
    if (!region->slab)
        return;
    pool_give(&memory->pool, region, uv_now(memory->trim.loop));
    start_trimming(memory);
}

static void create_block(uv_work_t *work) {
    struct claim *claim = work->data;
    claim->slab->block =
        gpu_block_create(claim->memory->gpu, claim->memory->kind, claim->slab->size, claim->error);
}

static void on_block_created(uv_work_t *work, int status) {
    (void)status;
    struct claim *claim = work->data;
    struct memory *memory = claim->memory;
    claim->growing = false;
    memory->changing--;
    memory->changes++;
    if (claim->slab->block) {
        pool_take_first(&memory->pool, claim->slab, &claim->region);
        return;
    }
    pool_forget(&memory->pool, claim->slab);
    claim->failed = claim->refused;
    claim->refused = true;
}

static enum progress grow(struct memory *memory, struct claim *claim, struct error *error) {
    claim->slab = pool_reserve(&memory->pool, claim->size);
    if (!claim->slab)
        return PROGRESS_FAIL(error, VKM_NO_MEMORY, "no host memory for a slab");
    claim->growing = true;
    claim->memory = memory;
    claim->error = error;
    claim->work.data = claim;
    memory->changing++;
    uv_queue_work(memory->trim.loop, &claim->work, create_block, on_block_created);
    return PROGRESS_WAITING;
}

static enum progress full(const struct memory *memory, const struct claim *claim,
                          struct error *error) {
    if (claim->impatient)
        return PROGRESS_FAIL(error, VKM_NO_MEMORY,
                             "the device's memory has no room for %" PRIu64
                             " more bytes: buffers and jobs hold %" PRIu64 " of the %" PRIu64
                             " that the daemon may use",
                             claim->size, memory->pool.used, memory->pool.limit);
    return PROGRESS_FAIL(error, VKM_NO_MEMORY,
                         "the device's memory has no room for %" PRIu64
                         " bytes: buffers hold %" PRIu64 " of the %" PRIu64
                         " that the daemon may use",
                         claim->size, memory->kept + memory->temporary, memory->pool.limit);
}

bool memory_is_in_flux(const struct memory *memory) {
    return memory->changing || memory->pool.used > memory->kept + memory->temporary;
}

/* A claim that temporary buffers wait for never queues behind another, which may be waiting for
 * those buffers. While that other one is, only new temporary buffers need to stay behind it. */
static bool must_yield(const struct memory *memory, const struct claim *claim) {
    const struct claim *starved = memory->starved;
    if (!starved || starved == claim || claim->impatient || claim->blocks_temporaries ||
        claim->beside)
        return false;
    bool awaits_temporaries =
        memory->temporary > starved->beside &&
        (starved->refused || starved->size > memory->pool.limit - memory->kept - memory->temporary);
    return claim->is_temporary || (!awaits_temporaries && memory->overtakes >= MAX_OVERTAKES);
}

static bool may_find_room(const struct memory *memory, const struct claim *claim) {
    if (claim->impatient)
        return !TAILQ_EMPTY(&memory->destroying);
    return memory_is_in_flux(memory) ||
           (!claim->blocks_temporaries && memory->temporary > claim->beside);
}

/* If this waits and the claim is not growing, it waits for room. */
static enum progress attempt(struct memory *memory, struct claim *claim, struct error *error) {
    struct pool *pool = &memory->pool;
    uint64_t largest = gpu_info(memory->gpu)->largest_block;
    uint64_t lasting =
        memory->kept + (claim->blocks_temporaries ? memory->temporary : claim->beside);
    if (claim->size > pool->limit - lasting)
        return full(memory, claim, error);
    if (claim->size > largest || pool_slot_size(claim->size) > largest)
        return PROGRESS_FAIL(error, VKM_NO_MEMORY,
                             "the device's memory has no room for %" PRIu64
                             " bytes in one piece: its limit is %" PRIu64,
                             claim->size, largest);
    if (must_yield(memory, claim))
        return PROGRESS_WAITING;
    /* With little room left, a loose fit could take what the next claim needs. */
    bool fits_closely = claim->is_lasting || pool->used + 2 * claim->size > pool->limit / 2;
    if (pool_take(pool, claim->size, fits_closely, &claim->region))
        return PROGRESS_DONE;
    if (claim->only_reuses)
        return PROGRESS_WAITING;

    bool fits = pool_slot_size(claim->size) <= pool->limit - pool->reserved;
    if (fits && !claim->refused)
        return grow(memory, claim, error);
    shrink(memory, UINT64_MAX, 0);
    if (may_find_room(memory, claim))
        return PROGRESS_WAITING;
    return fits ? grow(memory, claim, error) : full(memory, claim, error);
}

static void stop_starving(struct memory *memory, const struct claim *claim) {
    if (memory->starved == claim) {
        memory->starved = NULL;
        memory->overtakes = 0;
    }
}

enum progress memory_claim(struct memory *memory, struct claim *claim, struct error *error) {
    if (claim->region.slab)
        return PROGRESS_DONE;
    if (claim->growing)
        return PROGRESS_WAITING;
    if (claim->failed) {
        error_prefix(error, "%" PRIu64 " bytes", claim->size);
        return PROGRESS_FAILED;
    }
    enum progress progress = attempt(memory, claim, error);
    if (progress == PROGRESS_WAITING && !claim->growing) {
        if (claim->only_reuses)
            return progress;
        memory->starved = memory->starved ? memory->starved : claim;
        return progress;
    }
    stop_starving(memory, claim);
    if (memory->starved && progress != PROGRESS_FAILED)
        memory->overtakes++;
    return progress;
}

void memory_unclaim(struct memory *memory, struct claim *claim) {
    stop_starving(memory, claim);
    memory_release(memory, &claim->region);
}
