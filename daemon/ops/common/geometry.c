/* Choosing a geometry. */
#include "daemon/ops/common/geometry.h"

#include <sys/param.h>

/* The widest access that a thread can make, and the most elements in one that is stored. */
#define VECTOR_BYTES 16
#define MAX_CHUNK 8

static uint64_t power_of_two_from(uint64_t n) {
    uint64_t power = 1;
    while (power < n)
        power *= 2;
    return power;
}

/* Keeps three significant bits: little of a tile stays empty, and kernels stay few. */
static uint32_t round_up_roughly(uint64_t n) {
    uint64_t unit = MAX(power_of_two_from(n) / 8, 1);
    return (uint32_t)MAX(divide_up(n, unit) * unit, 1);
}

/* Rows that follow each other are aligned only to a chunk that divides their length. That decides
 * for short rows; long ones keep wide chunks, which take fewer steps between lanes. */
static uint32_t row_chunk(const struct tuning *tuning, struct view view, vkm_dtype widest,
                          enum tiling tiling, uint32_t items) {
    /* Trading unaligned elements between lanes to store them costs the same whatever their size. */
    bool trades = tiling != TILING_ROUNDS && is_narrow(widest);
    bool must_divide =
        view.outer > 1 && view.extent < (uint64_t)tuning->ragged_extent * (trades ? MAX_CHUNK : 1);
    uint32_t chunk =
        tiling == TILING_ROUNDS && view.extent / 2 > VECTOR_BYTES ? VECTOR_BYTES : MAX_CHUNK;
    while (chunk > 1 && (chunk * element_size(widest) > VECTOR_BYTES || chunk > items ||
                         chunk > view.extent || (must_divide && (view.extent & (chunk - 1)))))
        chunk /= 2;
    return chunk;
}

static const uint32_t accumulator_words[ACC_COUNT] = {
    [ACC_U32] = 1,      [ACC_U64] = 2,      [ACC_F32] = 1,     [ACC_F64] = 2,
    [ACC_SCALED32] = 2, [ACC_SCALED64] = 4, [ACC_EMULATED] = 4};

/* share_short_lines() may double what the table allows. */
uint32_t geometry_most_items(const struct tuning *tuning, enum accumulator accumulator) {
    return MAX(2 * tuning->items, tuning->copy_items) / accumulator_words[accumulator];
}

/* What the tuning table allows a tensor of this class. */
struct allowance {
    uint32_t threads, across;
    uint32_t most_threads; /* to keep a line whole */
    uint32_t items;        /* for a thread, where there is a choice */
    uint32_t most_items;   /* for a thread, to keep a line whole or a large tensor's tiles few */
    uint32_t least_team;   /* that makes accesses coalesce */
};

/* The largest workgroup has a multiprocessor to itself, and narrow columns leave that idle. */
static uint32_t column_most_threads(const struct tuning *tuning, vkm_dtype widest) {
    return tuning->max_threads / (is_narrow(widest) ? 2 : 1);
}

/* Writes to unaligned columns share memory sectors with the workgroups on both sides, which matters
 * less the wider a workgroup is. That is not worth splitting a line that a narrow one keeps whole,
 * nor leaving many threads without a column of narrow elements. */
static uint32_t column_widening(const struct tuning *tuning, struct view view, vkm_dtype widest,
                                uint32_t most_items) {
    uint64_t whole = (uint64_t)column_most_threads(tuning, widest) / tuning->across * most_items;
    bool splits = view.extent <= whole && view.extent * tuning->widening > whole;
    bool spans = view.inner > tuning->across && view.extent > whole &&
                 (!is_narrow(widest) || view.inner <= (uint64_t)tuning->across * tuning->widening);
    return spans || (view.inner >= tuning->wide_inner && !splits) ? tuning->widening : 1;
}

static struct allowance allowance_for(const struct tuning *tuning, struct view view,
                                      vkm_dtype widest, enum accumulator accumulator,
                                      enum tiling tiling) {
    uint32_t words = accumulator_words[accumulator];
    uint32_t most = tiling == TILING_COPY        ? tuning->copy_items
                    : tiling == TILING_TWO_LOADS ? tuning->items / 2
                                                 : tuning->items;
    /* Narrow elements take more items to keep as many bytes in flight. */
    if (view.inner == 1)
        return (struct allowance){
            .threads = tuning->threads,
            .across = 1,
            .most_threads = tuning->max_threads,
            .items = MIN(tuning->row_items * (is_narrow(widest) ? 2 : 1), most) / words,
            .most_items = most / words,
            .least_team = tuning->row_team};
    uint32_t widening = column_widening(tuning, view, widest, most / words);
    /* A short column that is only read is quickest in one thread, of a smaller workgroup. */
    bool alone = tiling == TILING_ROUNDS && !is_narrow(widest) && view.extent <= most / words;
    widening = alone ? MIN(widening, 2) : widening;
    uint32_t across = (uint32_t)MIN(power_of_two_from(view.inner), tuning->across * widening);
    return (struct allowance){
        .threads = tuning->column_threads * widening,
        .across = across,
        .most_threads = MAX(column_most_threads(tuning, widest), tuning->column_threads * widening),
        .items = (alone ? most : MIN(tuning->column_items, most)) / words,
        .most_items = most / words,
        .least_team = MAX(tuning->subgroup_size / across, 1)};
}

/* Enough threads to coalesce, then more items for each before a larger workgroup. A thread has work
 * to do for each line, which a single element does not pay for. */
static uint32_t whole_line_team(const struct geometry *geometry, struct allowance allowance) {
    uint64_t capacity = power_of_two_from(geometry->view.extent);
    uint64_t useful = MAX(capacity / (geometry->chunk == 1 ? 4 : geometry->chunk), 1);
    uint64_t team = MAX(capacity / allowance.items, MIN(allowance.least_team, useful));
    team = MIN(team, allowance.threads / geometry->across);
    return (uint32_t)MAX(team, capacity / allowance.most_items);
}

static bool is_large(const struct tuning *tuning, struct view view) {
    return view.outer * view.extent * view.inner >= tuning->large_elements;
}

/* These set the team, and return the most items of a line that one of its threads holds at once. */

static uint32_t share_short_lines(const struct tuning *tuning, struct geometry *geometry,
                                  struct allowance allowance, vkm_dtype widest,
                                  enum tiling tiling) {
    uint32_t team = geometry->team = whole_line_team(geometry, allowance);
    if (tiling != TILING_ROUNDS || !is_narrow(widest) || !is_large(tuning, geometry->view))
        return allowance.most_items;
    uint32_t least = MAX(allowance.least_team / (geometry->chunk > MAX_CHUNK ? 2 : 1), 1);
    geometry->team = MAX(team / NARROW_ROUNDS, MIN(team, least));
    /* A second round would cost a column of bytes more than it costs to hold them all. */
    bool all_at_once = element_size(widest) == 1 && geometry->view.inner > 1 &&
                       geometry->view.extent <= UINT64_C(2) * allowance.most_items;
    return allowance.most_items * (all_at_once ? 2 : 1);
}

/* Small tiles spread a small tensor over the device. */
static uint32_t split_small_tensor(const struct tuning *tuning, struct geometry *geometry,
                                   struct allowance allowance, enum tiling tiling) {
    struct view view = geometry->view;
    geometry->team = allowance.threads / geometry->across;
    bool has_room =
        view.outer * view.extent <= (uint64_t)tuning->fold_threads * allowance.items / 2;
    if (tiling == TILING_ROUNDS && view.inner == 1 && has_room)
        return MAX(allowance.items / 2, geometry->chunk);
    return allowance.items;
}

static uint32_t split_large_tensor(const struct tuning *tuning, struct geometry *geometry,
                                   struct allowance allowance, vkm_dtype widest,
                                   enum tiling tiling) {
    /* Look-back costs a wait for each tile, so it takes the largest. */
    uint32_t threads = tiling == TILING_LOOK_BACK ? tuning->max_threads : allowance.threads;
    geometry->team = threads / geometry->across;
    if (geometry->view.inner == 1 || element_size(widest) != 2)
        return allowance.most_items;
    /* 16-bit columns take much arithmetic for their bytes, which more threads overlap better. That
     * gains less where some threads have no column. */
    bool full = geometry->view.inner >= geometry->across;
    uint32_t halvings = tiling == TILING_SECOND ? 1 + full : tiling == TILING_ROUNDS ? full : 1;
    return MAX(allowance.most_items >> halvings, 1);
}

/* Gives a thread several whole lines, while that leaves it within `items`. */
static void gather_lines(const struct tuning *tuning, struct geometry *geometry, uint32_t items,
                         enum tiling tiling) {
    struct view view = geometry->view;
    uint64_t threads_needed = view.outer * view.inner * geometry->team;
    while (geometry->lines < tuning->lines &&
           (uint64_t)geometry->lines * geometry->threads < threads_needed &&
           2 * geometry->lines * geometry->chunks * geometry->chunk <= items)
        geometry->lines *= 2;
    /* Whichever of outer and inner has more to spare is padded to a thread's lines. */
    geometry->slabs = geometry->lines > 1 && view.inner > 1 &&
                      view.outer * (geometry->threads / geometry->team) >= view.inner;
    geometry->adjacent = view.inner == 1 && tiling != TILING_ROUNDS && tiling != TILING_TWO_LOADS &&
                         geometry->team == 1 && geometry->chunk == 1 &&
                         geometry->chunks == view.extent && geometry->lines % MAX_CHUNK == 0;
}

struct geometry geometry_for(const struct tuning *tuning, struct view view, vkm_dtype widest,
                             enum accumulator accumulator, enum tiling tiling) {
    struct allowance allowance = allowance_for(tuning, view, widest, accumulator, tiling);
    /* A lone short line takes one workgroup whatever its length. Shaped like the longest of them,
     * all have one pipeline, and so can share a dispatch. */
    uint64_t one_workgroup = (uint64_t)allowance.threads * allowance.items;
    if (view.outer == 1 && view.inner == 1 && view.extent < one_workgroup) {
        struct geometry longest =
            geometry_for(tuning, (struct view){1, one_workgroup, 1}, widest, accumulator, tiling);
        longest.view = view;
        return longest;
    }
    struct geometry geometry = {
        .view = view,
        .accumulator = accumulator,
        .across = allowance.across,
        .lines = 1,
        .chunk = view.inner == 1 ? row_chunk(tuning, view, widest, tiling, allowance.items) : 1,
    };

    bool fits =
        tiling != TILING_COPY && tiling != TILING_SECOND &&
        view.extent <= (uint64_t)allowance.most_threads / geometry.across * allowance.most_items;
    uint32_t line_items = fits ? share_short_lines(tuning, &geometry, allowance, widest, tiling)
                          : is_large(tuning, view)
                              ? split_large_tensor(tuning, &geometry, allowance, widest, tiling)
                              : split_small_tensor(tuning, &geometry, allowance, tiling);
    geometry.threads = MAX(geometry.team * geometry.across, allowance.threads);

    /* The tiles share the line evenly, so that the last is not nearly empty. */
    uint64_t tiles = MAX(divide_up(view.extent, (uint64_t)geometry.team * line_items), 1);
    uint64_t stride = MAX((uint64_t)geometry.team * geometry.chunk, 1);
    geometry.chunks = round_up_roughly(divide_up(divide_up(view.extent, tiles), stride));

    if (tiles == 1)
        gather_lines(tuning, &geometry, allowance.items, tiling);
    return geometry;
}
