#include "daemon/ops/topk/select.h"

#include <sys/param.h>

#include "daemon/ops/common/fold.h"

static uint64_t tile_of(const struct tuning *tuning) {
    return tile_size(tuning->count_tile);
}

static struct records new_candidates(struct builder *builder, const struct ordering *ordering,
                                     uint64_t length, bool with_positions) {
    struct view view = {ordering->rows, length, 1};
    struct records out = {.keys = build_scratch(builder, ordering->dtype, view)};
    if (with_positions)
        out.payload = build_scratch(builder, VKM_U32, view);
    return out;
}

static struct dispatch *build_select(struct builder *builder, const struct ordering *ordering,
                                     uint32_t selecting, struct records in, struct records out,
                                     uint64_t out_length) {
    struct dispatch *dispatch =
        build_on_keys(builder, select_modules, ordering, builder->tuning->count_tile, 1, in, out);
    dispatch->kernel.constants[ID_SELECTING] = selecting;
    dispatch->args.inner = out_length;
    return dispatch;
}

/* The first of a row are among the first of its tiles. That takes one reading of the keys. */
static struct records select_in_tiles(struct builder *builder, struct ordering *ordering,
                                      struct records in, bool with_positions) {
    uint64_t tile = tile_of(builder->tuning), kept = ordering->kept;
    uint64_t length = ordering->length / tile * kept + MIN(ordering->length % tile, kept);
    struct records out = new_candidates(builder, ordering, length, with_positions);
    build_select(builder, ordering, SELECT_TILES, in, out, length);
    ordering->length = length;
    return out;
}

/* Finds each row's last kept key a digit at a time, the most significant first. */
static struct array build_thresholds(struct builder *builder, const struct ordering *ordering,
                                     struct array keys, struct array snapshot) {
    uint32_t places = dtype_size(ordering->dtype);
    struct array thresholds =
        build_scratch(builder, VKM_U8, (struct view){ordering->rows, THRESHOLD_BYTES, 1});
    struct array counts =
        build_scratch(builder, VKM_U32, (struct view){places, ordering->rows, DIGITS});
    build_clear(builder, thresholds);
    struct ordering digit = *ordering;
    for (uint32_t place = places; place-- > 0;) {
        digit.bits.low = place * DIGIT_BITS;
        bool copies = keys.base != snapshot.base;
        dispatch_bind(build_digit_counts(builder, &digit, COUNT_CANDIDATES,
                                         builder->tuning->count_tile, keys,
                                         copies ? snapshot : (struct array){0}, counts),
                      ARG_THRESHOLDS, thresholds);
        keys = snapshot;

        struct dispatch *choose = build_flat(builder, &choose_modules[ACC_U32], ordering->rows, 1,
                                             (struct array){0}, (struct array){0});
        choose->args.groups = (uint32_t)ordering->rows;
        choose->args.kept = (uint32_t)ordering->kept;
        dispatch_bind(choose, ARG_COUNTS, counts);
        dispatch_bind(choose, ARG_THRESHOLDS, thresholds);
        counts.offset += ordering->rows * DIGITS * dtype_size(counts.dtype);
    }
    return thresholds;
}

static struct records select_in_rows(struct builder *builder, struct ordering *ordering,
                                     struct records in, bool with_positions) {
    struct array keys = in.keys;
    if (keys.base == BASE_INPUT) {
        struct view all = {ordering->rows, ordering->length, 1};
        in.keys = snapshot_of(builder, keys, build_scratch(builder, keys.dtype, all));
    }
    struct array thresholds = build_thresholds(builder, ordering, keys, in.keys);

    /* A tile's two tallies are the halves of a u64, and neither's sum carries. */
    struct view tiles = {ordering->rows, divide_up(ordering->length, tile_of(builder->tuning)), 1};
    struct array tallies = build_scratch(builder, VKM_U64, tiles);
    struct dispatch *tally = build_select(
        builder, ordering, SELECT_TALLY, (struct records){.keys = in.keys}, (struct records){0}, 0);
    dispatch_bind(tally, ARG_THRESHOLDS, thresholds);
    dispatch_bind(tally, ARG_COUNTS, tallies);
    struct fold_types types = fold_types_for(builder->tuning, FOLD_SUM, VKM_U64, VKM_U64);
    build_scan(builder, &types, tiles, false, tallies, tallies)->args.flags = FLAG_EXCLUSIVE;

    struct records out = new_candidates(builder, ordering, ordering->kept, with_positions);
    struct dispatch *write = build_select(builder, ordering, SELECT_ROWS, in, out, ordering->kept);
    dispatch_bind(write, ARG_THRESHOLDS, thresholds);
    dispatch_bind(write, ARG_COUNTS, tallies);
    ordering->length = ordering->kept;
    return out;
}

struct records build_selection(struct builder *builder, struct ordering *ordering,
                               struct array keys, bool with_positions) {
    uint64_t tile = tile_of(builder->tuning);
    struct records candidates = {.keys = keys};
    while (4 * ordering->kept <= tile && 2 * ordering->length > tile)
        candidates = select_in_tiles(builder, ordering, candidates, with_positions);
    if (2 * ordering->kept <= ordering->length && ordering->length > tile)
        candidates = select_in_rows(builder, ordering, candidates, with_positions);
    return candidates;
}
