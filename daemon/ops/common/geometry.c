#include "daemon/ops/common/geometry.h"

#include <sys/param.h>

/* These are a thread's widest access, and the most elements in a chunk that is stored. */
#define VECTOR_BYTES 16
#define MAX_CHUNK 8

static uint64_t power_of_two_from(uint64_t n) {
    uint64_t power = 1;
    while (power < n)
        power *= 2;
    return power;
}

/* Rounds up to three significant bits, so that tiles are nearly full and kernels stay few. */
static uint32_t round_up_roughly(uint64_t n) {
    uint64_t unit = MAX(power_of_two_from(n) / 8, 1);
    return (uint32_t)MAX(divide_up(n, unit) * unit, 1);
}

/* Returns the elements in a chunk of a row. Successive rows are aligned only to a chunk that
 * divides their length. That decides for short rows; long ones keep wide chunks, which take fewer
 * shuffles between threads. */
static uint32_t row_chunk(const struct tuning *tuning, struct dims dims, vkm_dtype widest,
                          enum tiling tiling, uint32_t items) {
    /* Staging unaligned elements in shared memory costs the same whatever their size. */
    bool trades = tiling != TILING_ROUNDS && is_narrow(widest);
    bool must_divide =
        dims.outer > 1 && dims.extent < (uint64_t)tuning->ragged_extent * (trades ? MAX_CHUNK : 1);
    uint32_t chunk =
        tiling == TILING_ROUNDS && dims.extent / 2 > VECTOR_BYTES ? VECTOR_BYTES : MAX_CHUNK;
    while (chunk > 1 && (chunk * element_size(widest) > VECTOR_BYTES || chunk > items ||
                         chunk > dims.extent || (must_divide && (dims.extent & (chunk - 1)))))
        chunk /= 2;
    return chunk;
}

static const uint32_t accumulator_words[ACC_COUNT] = {
    [ACC_U32] = 1,      [ACC_U64] = 2,      [ACC_F32] = 1,     [ACC_F64] = 2,
    [ACC_SCALED32] = 2, [ACC_SCALED64] = 4, [ACC_EMULATED] = 4};

/* share_short_lines() may double what the table allows. */
uint32_t geometry_max_items(const struct tuning *tuning, enum accumulator accumulator) {
    return MAX(2 * tuning->items, tuning->copy_items) / accumulator_words[accumulator];
}

/* The limits that the tuning sets on the geometry of one tensor. */
struct limits {
    uint32_t threads, across;
    uint32_t max_threads; /* the most threads, to keep a line in one tile */
    uint32_t items;       /* a thread's items, where there is a choice */
    uint32_t max_items;   /* its most, to keep a line whole or a large tensor's tiles few */
    uint32_t min_team;    /* the smallest team whose accesses coalesce */
};

/* The largest workgroup has a multiprocessor to itself, and narrow columns leave that idle. */
static uint32_t column_max_threads(const struct tuning *tuning, vkm_dtype widest) {
    return tuning->max_threads / (is_narrow(widest) ? 2 : 1);
}

/* Writes to unaligned columns share memory sectors with the workgroups on both sides, which matters
 * less the wider a workgroup is. That is not worth splitting a line that a narrow one keeps whole,
 * nor leaving many threads without a column of narrow elements. */
static uint32_t column_widening(const struct tuning *tuning, struct dims dims, vkm_dtype widest,
                                uint32_t max_items) {
    uint64_t whole = (uint64_t)column_max_threads(tuning, widest) / tuning->across * max_items;
    bool splits = dims.extent <= whole && dims.extent * tuning->widening > whole;
    bool spans = dims.inner > tuning->across && dims.extent > whole &&
                 (!is_narrow(widest) || dims.inner <= (uint64_t)tuning->across * tuning->widening);
    return spans || (dims.inner >= tuning->wide_inner && !splits) ? tuning->widening : 1;
}

static struct limits limits_for(const struct tuning *tuning, struct dims dims, vkm_dtype widest,
                                enum accumulator accumulator, enum tiling tiling) {
    uint32_t words = accumulator_words[accumulator];
    uint32_t max_words = tiling == TILING_COPY        ? tuning->copy_items
                         : tiling == TILING_TWO_LOADS ? tuning->items / 2
                                                      : tuning->items;
    /* Narrow elements take more items to keep as many bytes in flight. */
    if (dims.inner == 1)
        return (struct limits){
            .threads = tuning->threads,
            .across = 1,
            .max_threads = tuning->max_threads,
            .items = MIN(tuning->row_items * (is_narrow(widest) ? 2 : 1), max_words) / words,
            .max_items = max_words / words,
            .min_team = tuning->row_team};
    uint32_t widening = column_widening(tuning, dims, widest, max_words / words);
    /* A short column that is only read is quickest in one thread, of a smaller workgroup. */
    bool alone = tiling == TILING_ROUNDS && !is_narrow(widest) && dims.extent <= max_words / words;
    widening = alone ? MIN(widening, 2) : widening;
    uint32_t across = (uint32_t)MIN(power_of_two_from(dims.inner), tuning->across * widening);
    return (struct limits){
        .threads = tuning->column_threads * widening,
        .across = across,
        .max_threads = MAX(column_max_threads(tuning, widest), tuning->column_threads * widening),
        .items = (alone ? max_words : MIN(tuning->column_items, max_words)) / words,
        .max_items = max_words / words,
        .min_team = MAX(tuning->subgroup_size / across, 1)};
}

/* Returns the team for a line that fits a tile. It takes enough threads to coalesce, then more
 * items for each, and only then a larger workgroup. One element does not repay a thread. */
static uint32_t whole_line_team(const struct geometry *geometry, struct limits limits) {
    uint64_t capacity = power_of_two_from(geometry->dims.extent);
    uint64_t useful = MAX(capacity / (geometry->chunk == 1 ? 4 : geometry->chunk), 1);
    uint64_t team = MAX(capacity / limits.items, MIN(limits.min_team, useful));
    team = MIN(team, limits.threads / geometry->across);
    return (uint32_t)MAX(team, capacity / limits.max_items);
}

static bool is_large(const struct tuning *tuning, struct dims dims) {
    return dims_count(dims) >= tuning->large_elements;
}

/* The next three set the team, and return the most items of a line that a thread holds at once. */

static uint32_t share_short_lines(const struct tuning *tuning, struct geometry *geometry,
                                  struct limits limits, vkm_dtype widest, enum tiling tiling) {
    uint32_t team = geometry->team = whole_line_team(geometry, limits);
    if (tiling != TILING_ROUNDS || !is_narrow(widest) || !is_large(tuning, geometry->dims))
        return limits.max_items;
    uint32_t min_team = MAX(limits.min_team / (geometry->chunk > MAX_CHUNK ? 2 : 1), 1);
    geometry->team = MAX(team / NARROW_ROUNDS, MIN(team, min_team));
    /* A second round would cost a column of bytes more than it costs to hold them all. */
    bool all_at_once = element_size(widest) == 1 && geometry->dims.inner > 1 &&
                       geometry->dims.extent <= UINT64_C(2) * limits.max_items;
    return limits.max_items * (all_at_once ? 2 : 1);
}

/* Small tiles spread a small tensor over the whole device. */
static uint32_t split_small_tensor(const struct tuning *tuning, struct geometry *geometry,
                                   struct limits limits, enum tiling tiling) {
    struct dims dims = geometry->dims;
    geometry->team = limits.threads / geometry->across;
    bool has_threads =
        dims.outer * dims.extent <= (uint64_t)tuning->fold_threads * limits.items / 2;
    if (tiling == TILING_ROUNDS && dims.inner == 1 && has_threads)
        return MAX(limits.items / 2, geometry->chunk);
    return limits.items;
}

static uint32_t split_large_tensor(const struct tuning *tuning, struct geometry *geometry,
                                   struct limits limits, vkm_dtype widest, enum tiling tiling) {
    /* Look-back costs a wait for each tile, so it takes the largest. */
    uint32_t threads = tiling == TILING_LOOK_BACK ? tuning->max_threads : limits.threads;
    geometry->team = threads / geometry->across;
    if (geometry->dims.inner == 1 || element_size(widest) != 2)
        return limits.max_items;
    /* 16-bit columns take much arithmetic for their bytes, which more threads overlap better. That
     * gains less where some threads have no column. */
    bool full = geometry->dims.inner >= geometry->across;
    uint32_t halvings = tiling == TILING_SECOND ? 1 + full : tiling == TILING_ROUNDS ? full : 1;
    return MAX(limits.max_items >> halvings, 1);
}

/* Gives a thread several whole lines, while that leaves it within `items`. */
static void gather_lines(const struct tuning *tuning, struct geometry *geometry, uint32_t items,
                         enum tiling tiling) {
    struct dims dims = geometry->dims;
    uint64_t threads_needed = dims.outer * dims.inner * geometry->team;
    while (geometry->lines < tuning->lines &&
           (uint64_t)geometry->lines * geometry->threads < threads_needed &&
           2 * geometry->lines * geometry->chunks * geometry->chunk <= items)
        geometry->lines *= 2;
    /* Whichever of outer and inner has more to spare is padded to a thread's lines. */
    geometry->slabs = geometry->lines > 1 && dims.inner > 1 &&
                      dims.outer * (geometry->threads / geometry->team) >= dims.inner;
    geometry->adjacent = dims.inner == 1 && tiling != TILING_ROUNDS && tiling != TILING_TWO_LOADS &&
                         geometry->team == 1 && geometry->chunk == 1 &&
                         geometry->chunks == dims.extent && geometry->lines % MAX_CHUNK == 0;
}

struct geometry geometry_for(const struct tuning *tuning, struct dims dims, vkm_dtype widest,
                             enum accumulator accumulator, enum tiling tiling) {
    struct limits limits = limits_for(tuning, dims, widest, accumulator, tiling);
    /* A lone short line takes one workgroup whatever its length. Shaped like the longest of them,
     * all have one pipeline, and so can share a dispatch. */
    uint64_t one_workgroup = (uint64_t)limits.threads * limits.items;
    if (dims.outer == 1 && dims.inner == 1 && dims.extent < one_workgroup) {
        struct geometry longest =
            geometry_for(tuning, (struct dims){1, one_workgroup, 1}, widest, accumulator, tiling);
        longest.dims = dims;
        return longest;
    }
    struct geometry geometry = {
        .dims = dims,
        .accumulator = accumulator,
        .across = limits.across,
        .lines = 1,
        .chunk = dims.inner == 1 ? row_chunk(tuning, dims, widest, tiling, limits.items) : 1,
    };

    bool fits = tiling != TILING_COPY && tiling != TILING_SECOND &&
                dims.extent <= (uint64_t)limits.max_threads / geometry.across * limits.max_items;
    uint32_t line_items = fits ? share_short_lines(tuning, &geometry, limits, widest, tiling)
                          : is_large(tuning, dims)
                              ? split_large_tensor(tuning, &geometry, limits, widest, tiling)
                              : split_small_tensor(tuning, &geometry, limits, tiling);
    geometry.threads = MAX(geometry.team * geometry.across, limits.threads);

    /* The tiles share the line evenly, so that the last is not nearly empty. */
    uint64_t tiles = MAX(divide_up(dims.extent, (uint64_t)geometry.team * line_items), 1);
    uint64_t stride = MAX((uint64_t)geometry.team * geometry.chunk, 1);
    geometry.chunks = round_up_roughly(divide_up(divide_up(dims.extent, tiles), stride));

    if (tiles == 1)
        gather_lines(tuning, &geometry, limits.items, tiling);
    return geometry;
}

struct dims dims_along(const struct layout *layout, uint32_t axis) {
    struct dims dims = {1, 1, 1};
    for (uint32_t i = 0; i < layout->ndim; i++)
        *(i < axis ? &dims.outer : i == axis ? &dims.extent : &dims.inner) *= layout->shape[i];
    return dims;
}

uint64_t geometry_tile_length(const struct geometry *geometry) {
    return (uint64_t)geometry->team * geometry->chunks * geometry->chunk;
}

uint64_t geometry_tiles(const struct geometry *geometry) {
    return MAX(divide_up(geometry->dims.extent, geometry_tile_length(geometry)), 1);
}

uint64_t geometry_padded_inner(const struct geometry *geometry) {
    uint64_t inner = geometry->dims.inner;
    uint64_t block = (uint64_t)geometry->threads / geometry->team * geometry->lines;
    if (inner > 1 && geometry->lines > 1 && !geometry->slabs)
        return divide_up(inner, block) * block;
    /* Narrow tensors are padded to the teams' width. Wide ones run on into the next `outer`. */
    return geometry->team > 1 ? MAX(inner, geometry->across) : inner;
}

uint64_t geometry_lines(const struct geometry *geometry) {
    return divide_up(geometry->dims.outer, geometry->slabs ? geometry->lines : 1) *
           geometry_padded_inner(geometry);
}

uint64_t geometry_blocks(const struct geometry *geometry) {
    uint64_t teams = geometry->threads / geometry->team;
    return divide_up(geometry_lines(geometry), teams * (geometry->slabs ? 1 : geometry->lines));
}

/* A read of narrow elements is small, so it takes more threads to keep the memory busy. */
uint64_t geometry_runs(const struct tuning *tuning, const struct geometry *geometry,
                       vkm_dtype dtype, uint64_t max_rounds) {
    uint64_t tiles = geometry_tiles(geometry);
    uint64_t threads = geometry_blocks(geometry) * geometry->threads;
    uint64_t wanted =
        (uint64_t)tuning->fold_threads * (is_narrow(dtype) ? tuning->narrow_factor : 1);
    uint64_t rounds = divide_up(tiles * threads, wanted);
    if (tiles <= NARROW_ROUNDS && threads >= tuning->fold_threads)
        rounds = tiles;
    return divide_up(tiles, MIN(rounds, max_rounds));
}

struct dims geometry_partials(const struct geometry *geometry) {
    return (struct dims){geometry->dims.outer, geometry_tiles(geometry), geometry->dims.inner};
}
