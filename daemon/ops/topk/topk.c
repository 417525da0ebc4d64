/* topk: the first k keys of each row in sort order. A radix select narrows a long row first. */
#include <inttypes.h>
#include <sys/param.h>

#include "daemon/ops/common/fold.h"
#include "daemon/ops/common/operation.h"
#include "daemon/ops/common/radix.h"
#include "daemon/ops/common/rows.h"
#include "daemon/ops/topk/args.h"

static bool check(const struct step *step, const struct tuning *tuning, struct layout *results,
                  struct error *error) {
    (void)tuning;
    const struct option_value *k = &step->options[OPTION_K];
    if (!check_axis(step, error))
        return false;
    if (k->integer < 0 || (uint64_t)k->integer > step_length(step))
        return BAD(error, "k is %" PRId64 "; it must be from 0 to the axis's length, %" PRIu64,
                   k->integer, step_length(step));
    if (!check_ordered_results(step, (uint64_t)k->integer, results, error))
        return false;
    results[OUTPUT_KEYS].varying = results[OUTPUT_INDICES].varying &= ~(1U << step_axis(step));
    return true;
}

static uint64_t tile_of(const struct tuning *tuning) {
    return tile_size(tuning->count_tile);
}

static struct pairs new_candidates(struct builder *builder, const struct ordering *ordering,
                                   uint64_t length, bool with_positions) {
    uint64_t count = ordering->rows * length;
    struct pairs out = {.keys = build_scratch(builder, ordering->dtype, count)};
    if (with_positions)
        out.payload = build_scratch(builder, VKM_U32, count);
    return out;
}

static struct dispatch *build_select(struct builder *builder, const struct ordering *ordering,
                                     uint32_t selecting, struct pairs in, struct pairs out,
                                     uint64_t out_length) {
    struct dispatch *dispatch =
        build_on_keys(builder, select_modules, ordering, builder->tuning->count_tile, 1, in, out);
    dispatch->kernel.constants[ID_MODE] = selecting;
    dispatch->args.OUTPUT_ROW_LENGTH = out_length;
    return dispatch;
}

/* Keeps the first k keys of each tile, which include the row's first k. It reads the keys once. */
static struct pairs select_in_tiles(struct builder *builder, struct ordering *ordering,
                                    struct pairs in, bool with_positions) {
    uint64_t tile = tile_of(builder->tuning), kept = ordering->kept;
    uint64_t length = ordering->length / tile * kept + MIN(ordering->length % tile, kept);
    struct pairs out = new_candidates(builder, ordering, length, with_positions);
    build_select(builder, ordering, SELECT_TILES, in, out, length);
    ordering->length = length;
    return out;
}

/* Finds each row's last kept key a digit at a time, the most significant first. */
static struct array build_thresholds(struct builder *builder, const struct ordering *ordering,
                                     struct array keys, struct array snapshot) {
    uint32_t places = dtype_size(ordering->dtype);
    struct array thresholds = build_scratch(builder, VKM_U8, ordering->rows * THRESHOLD_BYTES);
    struct array counts = build_scratch(builder, VKM_U32, places * ordering->rows * DIGITS);
    build_clear(builder, thresholds);
    struct ordering digit = *ordering;
    for (uint32_t place = places; place-- > 0;) {
        digit.bits.low = place * DIGIT_BITS;
        bool copies = keys.base != snapshot.base;
        dispatch_bind(build_digit_counts(builder, &digit, COUNT_CANDIDATES,
                                         builder->tuning->count_tile, keys,
                                         copies ? snapshot : NO_ARRAY, counts),
                      ARG_THRESHOLDS, thresholds);
        keys = snapshot;

        struct dispatch *choose =
            build_flat(builder, &choose_modules[ACC_U32], ordering->rows, NO_ARRAY, NO_ARRAY);
        choose->args.groups = (uint32_t)ordering->rows;
        choose->args.kept = (uint32_t)ordering->kept;
        dispatch_bind(choose, ARG_COUNTS, counts);
        dispatch_bind(choose, ARG_THRESHOLDS, thresholds);
        counts.offset += ordering->rows * DIGITS * dtype_size(counts.dtype);
    }
    return thresholds;
}

/* Keeps exactly the first k keys of each row, by a threshold for the whole row. */
static struct pairs select_in_rows(struct builder *builder, struct ordering *ordering,
                                   struct pairs in, bool with_positions) {
    struct array keys = in.keys;
    if (keys.base == BASE_INPUT) {
        uint64_t all = ordering->rows * ordering->length;
        in.keys = snapshot_of(builder, keys, build_scratch(builder, keys.dtype, all));
    }
    struct array thresholds = build_thresholds(builder, ordering, keys, in.keys);

    /* A tile's two tallies are the halves of a u64, and the sum of neither overflows its half. */
    struct dims tiles = {ordering->rows, divide_up(ordering->length, tile_of(builder->tuning)), 1};
    struct array tallies = build_scratch(builder, VKM_U64, dims_count(tiles));
    struct dispatch *tally = build_select(builder, ordering, SELECT_TALLY,
                                          (struct pairs){.keys = in.keys}, (struct pairs){0}, 0);
    dispatch_bind(tally, ARG_THRESHOLDS, thresholds);
    dispatch_bind(tally, ARG_TALLIES, tallies);
    struct fold_types types = fold_types_for(builder->tuning, FOLD_SUM, VKM_U64, VKM_U64);
    build_scan(builder, &types, tiles, false, tallies, tallies)->args.flags = FLAG_EXCLUSIVE;

    struct pairs out = new_candidates(builder, ordering, ordering->kept, with_positions);
    struct dispatch *write = build_select(builder, ordering, SELECT_ROWS, in, out, ordering->kept);
    dispatch_bind(write, ARG_THRESHOLDS, thresholds);
    dispatch_bind(write, ARG_TALLIES, tallies);
    ordering->length = ordering->kept;
    return out;
}

/* Narrows long rows to the candidates that can be among the first in order, and sets
 * ordering->length to their number. The candidates keep their order in the row, and may carry their
 * u32 positions. Where sorting everything is as quick, the keys are returned as they are. */
static struct pairs build_selection(struct builder *builder, struct ordering *ordering,
                                    struct array keys, bool with_positions) {
    uint64_t tile = tile_of(builder->tuning);
    struct pairs candidates = {.keys = keys};
    while (4 * ordering->kept <= tile && 2 * ordering->length > tile)
        candidates = select_in_tiles(builder, ordering, candidates, with_positions);
    if (2 * ordering->kept <= ordering->length && ordering->length > tile)
        candidates = select_in_rows(builder, ordering, candidates, with_positions);
    return candidates;
}

static void plan(const struct step *step, struct builder *builder) {
    const struct operand *indices = &step->outputs[OUTPUT_INDICES];
    struct ordering ordering = step_ordering(step, !step->options[OPTION_SMALLEST].flag);
    ordering.kept = (uint64_t)step->options[OPTION_K].integer;
    struct pairs candidates =
        build_selection(builder, &ordering, rows_input(builder, step, 0), indices->given);
    struct pairs out = {.keys = rows_output(builder, step, OUTPUT_KEYS, ordering.dtype)};
    out.payload = rows_output(builder, step, OUTPUT_INDICES, indices->layout.dtype);
    build_sort(builder, &ordering, candidates, out);
    deliver_rows(builder, step, OUTPUT_KEYS, out.keys);
    deliver_rows(builder, step, OUTPUT_INDICES, out.payload);
}

static void list_kernels(const struct kernel_list *list) {
    list_kernel(list, select_modules, list->tuning->count_tile);
    list_kernel(list, choose_modules, flat_shape(list->tuning));
}

const struct operation_code topk_code = {
    .check = check, .plan = plan, .list_kernels = list_kernels};
