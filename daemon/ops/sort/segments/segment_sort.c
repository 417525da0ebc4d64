#include "daemon/ops/sort/segments/segment_sort.h"

#include <sys/param.h>

#include "daemon/ops/common/fold.h"
#include "daemon/ops/common/radix.h"
#include "daemon/ops/sort/segments/args.h"

/* Often no slice has a short segment, and most of the list of long tiles is unused. So that such a
 * kernel ends quickly, each workgroup takes up to this many slices or entries. */
#define SLICE_ROUNDS 16
#define LIST_ROUNDS 64

/* The tiny segments that one team sorts at once. No subgroup has fewer invocations than this. */
#define TINY_ITEMS 4

struct sorting {
    const struct ordering *ordering;
    struct segments segments;
    uint64_t longest_short;
    /* The rest is for the long segments: see long.glsl. */
    struct tile_shape shape;
    uint64_t tiles; /* the most tiles that they can have */
    struct array list, counts;
    struct pairs buffers[2];
};

/* Checks the offsets, and builds the table of table.glsl with slices of the given length. */
static struct segments build_cut_segments(struct builder *builder, const struct step *step,
                                          uint64_t slice) {
    struct segments segments = segments_of(step, slice);
    segments.table =
        build_scratch(builder, VKM_U32, segments.count + 1 + 2 * (segments.slices + 1));
    build_offset_check(builder, step, segments.table);

    uint32_t interval = builder->tuning->subgroup_size * builder->tuning->offset_tile.items;
    struct dispatch *cut =
        build_flat(builder, &cut_modules[ACC_U32],
                   MAX(segments.slices + 1, segments.count / interval), NO_ARRAY, NO_ARRAY);
    dispatch_on_segments(cut, &segments);
    cut->args.SLICE_LENGTH = slice;
    cut->args.RECHECK_INTERVAL = interval;
    cut->checks = true;
    return segments;
}

static struct dispatch *build_on_table(struct builder *builder, const struct sorting *sorting,
                                       const struct shader *modules, struct tile_shape shape,
                                       struct pairs in, struct pairs out) {
    struct dispatch *dispatch =
        build_on_keys(builder, modules, sorting->ordering, shape, 1, in, out);
    dispatch_on_segments(dispatch, &sorting->segments);
    dispatch->args.SLICE_LENGTH = sorting->longest_short;
    return dispatch;
}

static void build_tiny(struct builder *builder, const struct sorting *sorting, struct pairs in,
                       struct pairs out) {
    struct tile_shape shape = {builder->tuning->threads, TINY_ITEMS};
    build_on_table(builder, sorting, tiny_sort_modules, shape, in, out)->args.groups =
        (uint32_t)divide_up(sorting->segments.count, shape.threads);
}

static void build_short(struct builder *builder, const struct sorting *sorting, struct pairs in,
                        struct pairs out) {
    const struct tuning *tuning = builder->tuning;
    struct dispatch_args *args =
        &build_on_table(builder, sorting, short_sort_modules, tuning->window_tile, in, out)->args;
    args->rounds = MIN(1 + args->SLICE_COUNT / (8 * tuning->count_groups), SLICE_ROUNDS);
    args->groups = (uint32_t)divide_up(args->SLICE_COUNT, args->rounds);
}

static void build_listing(struct builder *builder, const struct sorting *sorting, uint32_t mode,
                          uint64_t threads, struct array starts) {
    struct dispatch *dispatch =
        build_flat(builder, &long_tiles_modules[ACC_U32], threads, NO_ARRAY, sorting->list);
    dispatch_on_segments(dispatch, &sorting->segments);
    dispatch_bind(dispatch, ARG_TILE_COUNTS, starts);
    dispatch->kernel.constants[ID_MODE] = mode;
    dispatch->args.SLICE_LENGTH = sorting->longest_short;
    dispatch->args.LONG_TILE_KEYS = (uint32_t)tile_size(sorting->shape);
    dispatch->args.LIST_CAPACITY = (uint32_t)sorting->tiles;
}

static void prepare_long(struct builder *builder, struct sorting *sorting,
                         vkm_dtype payload_dtype) {
    const struct segments *segments = &sorting->segments;
    uint64_t all = segments->length, slices = segments->slices + 1;
    for (uint32_t i = 0; i < 2; i++) {
        sorting->buffers[i].keys = build_scratch(builder, sorting->ordering->dtype, all);
        if (payload_dtype != VKM_NO_DTYPE && (i == 0 || passes_of(sorting->ordering) > 2))
            sorting->buffers[i].payload = build_scratch(builder, payload_dtype, all);
    }
    sorting->tiles = segments->length / tile_size(sorting->shape) +
                     MIN(segments->count, segments->length / (sorting->longest_short + 1));
    sorting->list = build_scratch(builder, VKM_U8, sorting->tiles * LONG_TILE_BYTES);
    sorting->counts = build_scratch(builder, VKM_U32, sorting->tiles * (DIGITS + 1));
    struct array starts = build_scratch(builder, VKM_U32, slices);
    build_listing(builder, sorting, LONG_COUNT, slices, starts);
    build_exclusive_sum(builder, starts, slices);
    build_listing(builder, sorting, LONG_DESCRIBE, sorting->tiles, starts);
}

static struct dispatch *on_list(struct dispatch *dispatch, const struct tuning *tuning,
                                const struct sorting *sorting) {
    dispatch_bind(dispatch, ARG_LIST, sorting->list);
    dispatch_bind(dispatch, ARG_COUNTS, sorting->counts);
    uint64_t groups = MAX(divide_up(sorting->tiles, LIST_ROUNDS), 4 * tuning->count_groups);
    dispatch->args.LIST_LENGTH = (uint32_t)sorting->tiles;
    dispatch->args.groups = (uint32_t)MIN(groups, sorting->tiles);
    return dispatch;
}

static struct dispatch *build_on_list(struct builder *builder, const struct sorting *sorting,
                                      const struct shader *modules, const struct ordering *digit,
                                      struct pairs in, struct pairs out) {
    return on_list(build_on_keys(builder, modules, digit, sorting->shape, 1, in, out),
                   builder->tuning, sorting);
}

/* Scans the digit counts. The sums of unused chunks hold anything, and nothing depends on them. */
static void build_places(struct builder *builder, const struct sorting *sorting) {
    on_list(build_flat(builder, &long_scan_modules[ACC_U32], sorting->tiles, NO_ARRAY, NO_ARRAY),
            builder->tuning, sorting)
        ->kernel.constants[ID_ITEMS] = 1;
    struct array sums = sorting->counts;
    sums.offset += sorting->tiles * DIGITS * dtype_size(sums.dtype);
    build_exclusive_sum(builder, sums, sorting->tiles);
}

/* As for long rows, only the last pass writes to the result, and it never reads the input. A copy
 * would undo the short segments, so a lone pass is followed by one on an empty digit. */
static void build_long(struct builder *builder, const struct sorting *sorting, struct pairs in,
                       struct pairs out) {
    uint32_t passes = MAX(passes_of(sorting->ordering), 2);
    struct pairs buffers[2] = {sorting->buffers[0], sorting->buffers[1]};
    buffers[0].payload.dtype = buffers[1].payload.dtype =
        in.payload.base == BASE_NONE && out.payload.base != BASE_NONE ? VKM_U32 : in.payload.dtype;
    for (uint32_t pass = 0; pass < passes; pass++) {
        struct ordering digit = *sorting->ordering;
        digit.bits.low += pass * DIGIT_BITS;
        struct pairs counted = {.keys = in.keys}, snapshot = {0};
        in.keys = snapshot_of(builder, counted.keys, buffers[1].keys);
        if (in.keys.base == BASE_SNAPSHOT)
            snapshot.keys = in.keys;
        dispatch_counting(
            build_on_list(builder, sorting, long_count_modules, &digit, counted, snapshot),
            builder->tuning, COUNT_TILES, 1);
        build_places(builder, sorting);
        struct pairs next = pass == passes - 1 ? out : buffers[pass % 2];
        build_on_list(builder, sorting, long_sweep_modules, &digit, in, next);
        in = next;
    }
}

static void build_sorted(struct builder *builder, const struct sorting *sorting, struct pairs in,
                         struct pairs out) {
    build_tiny(builder, sorting, in, out);
    build_short(builder, sorting, in, out);
    if (sorting->tiles)
        build_long(builder, sorting, in, out);
}

/* A sort moves one payload, so indices beside values take a sort of their own. It comes first,
 * since the other may replace the keys. */
void build_segment_sort(struct builder *builder, const struct step *step,
                        const struct ordering *ordering, struct pairs in, struct pairs out,
                        struct array indices) {
    struct sorting sorting = {
        .ordering = ordering,
        .longest_short = tile_size(builder->tuning->window_tile) / 2,
        .shape = sweep_shape(builder->tuning, in, out),
    };
    sorting.segments = build_cut_segments(builder, step, sorting.longest_short);
    if (sorting.segments.length == 0 || sorting.segments.count == 0)
        return;
    bool has_indices = indices.base != BASE_NONE ||
                       (in.payload.base == BASE_NONE && out.payload.base != BASE_NONE);
    if (sorting.segments.length > sorting.longest_short)
        prepare_long(builder, &sorting,
                     has_indices ? wider_dtype(VKM_U32, in.payload.dtype) : in.payload.dtype);
    if (indices.base != BASE_NONE)
        build_sorted(builder, &sorting, (struct pairs){.keys = in.keys},
                     (struct pairs){.payload = indices});
    build_sorted(builder, &sorting, in, out);
}

void list_segment_sort(const struct kernel_list *list) {
    list_kernel(list, cut_modules, flat_shape(list->tuning));
    list_kernel(list, tiny_sort_modules, (struct tile_shape){list->tuning->threads, TINY_ITEMS});
    list_kernel(list, short_sort_modules, list->tuning->window_tile);
    list_kernel(list, long_tiles_modules, flat_shape(list->tuning));
    list_kernel(list, long_scan_modules, (struct tile_shape){list->tuning->threads, 1});
    list_radix_kernel(list, long_count_modules);
    list_radix_kernel(list, long_sweep_modules);
}
