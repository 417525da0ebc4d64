#include "daemon/ops/common/radix.h"

#include <sys/param.h>

#include "daemon/ops/common/dense.h"
#include "daemon/ops/common/fold.h"

uint32_t passes_of(const struct ordering *ordering) {
    return (uint32_t)divide_up(ordering->bits.high - ordering->bits.low, DIGIT_BITS);
}

struct tile_shape sweep_shape(const struct tuning *tuning, struct pairs in, struct pairs out) {
    if (dtype_size(in.keys.dtype) == 8 || dtype_size(in.payload.dtype) == 8)
        return tuning->wide_tile;
    return out.payload.base == BASE_NONE ? tuning->key_tile : tuning->pair_tile;
}

static void build_short_rows(struct builder *builder, const struct ordering *ordering,
                             struct tile_shape shape, struct pairs in, struct pairs out) {
    uint64_t cost = builder->plan.cost;
    struct dispatch *dispatch = build_on_keys(builder, rows_modules, ordering, shape, 1, in, out);
    uint64_t tile = tile_size(shape);
    dispatch->args.groups = (uint32_t)divide_up(ordering->rows, tile / ordering->length);
    builder->plan.cost += (builder->plan.cost - cost) * PASS_COST * passes_of(ordering);
}

/* The tile and the scratch that all radix passes over long rows share. */
struct sweeps {
    struct tile_shape shape;
    bool look_back;
    struct dims tiles;   /* [rows, tiles, DIGITS] */
    struct array places; /* look-back state or scatter offsets, shaped as `tiles` */
    struct array counts; /* with look-back, each row's counts of every digit */
};

static struct sweeps prepare_sweeps(struct builder *builder, const struct ordering *ordering,
                                    struct tile_shape shape) {
    uint64_t tiles = divide_up(ordering->length, tile_size(shape));
    struct sweeps sweeps = {
        .shape = shape,
        .look_back = builder->tuning->look_back && ordering->length >> SWEEP_COUNT_BITS == 0,
        .tiles = {ordering->rows, tiles, DIGITS},
    };
    sweeps.places = build_scratch(builder, VKM_U32, dims_count(sweeps.tiles));
    if (sweeps.look_back) {
        uint64_t counts = ordering->rows * DIGITS * dtype_size(ordering->dtype);
        sweeps.counts = build_scratch(builder, VKM_U32, counts);
        build_clear(builder, sweeps.places);
    }
    return sweeps;
}

/* Adds the histogram that a pass needs. Look-back needs only each row's totals, and one reading
 * gives those of every pass. */
static void build_places(struct builder *builder, const struct ordering *digit,
                         const struct sweeps *sweeps, uint32_t pass, struct array keys,
                         struct array snapshot) {
    if (!sweeps->look_back) {
        struct fold_types types = fold_types_for(builder->tuning, FOLD_SUM, VKM_U32, VKM_U32);
        build_digit_counts(builder, digit, COUNT_TILES, sweeps->shape, keys, snapshot,
                           sweeps->places);
        build_offsets(builder, &types, sweeps->tiles, sweeps->places, sweeps->places);
    } else if (pass == 0) {
        build_digit_counts(builder, digit, COUNT_ROWS, builder->tuning->count_tile, keys, snapshot,
                           sweeps->counts);
    }
}

static void build_sweep(struct builder *builder, const struct ordering *digit,
                        const struct sweeps *sweeps, uint32_t pass, struct pairs in,
                        struct pairs out) {
    uint64_t cost = builder->plan.cost;
    struct dispatch *dispatch =
        build_on_keys(builder, sweep_modules, digit, sweeps->shape, 1, in, out);
    builder->plan.cost += (builder->plan.cost - cost) * (PASS_COST - 1);
    uint32_t *constants = dispatch->kernel.constants;
    constants[ID_PASS] = sweeps->look_back ? PASS_LOOK_BACK : PASS_CARRIED;
    constants[ID_SPINS] = builder->tuning->spins;
    dispatch->args.sweep = pass;
    dispatch_bind(dispatch, ARG_TILE_OFFSETS, sweeps->places);
    dispatch_bind(dispatch, ARG_COUNTS, sweeps->counts);
}

static void copy_out(struct builder *builder, const struct ordering *ordering, struct array from,
                     struct array to) {
    if (to.base != BASE_NONE)
        build_dense_copy(builder, ordering->rows * ordering->kept, from, to);
}

/* Only the last pass writes to the result, which a client may be rewriting. It never reads the
 * input, which may be the same memory, so a lone pass is followed by a copy. So is one whose result
 * lies across the bus, where scattered writes are several times slower. */
static void build_long_rows(struct builder *builder, const struct ordering *ordering,
                            struct tile_shape shape, struct pairs in, struct pairs out) {
    uint32_t passes = passes_of(ordering);
    uint64_t all = ordering->rows * ordering->length;
    vkm_dtype payload_dtype = in.payload.base == BASE_NONE ? VKM_U32 : in.payload.dtype;
    struct pairs buffers[2] = {0};
    bool scatters_to_host = out.keys.in_host || out.payload.in_host;
    bool copies = passes == 1 || (scatters_to_host && !builder->tuning->lockstep);
    builder->plan.depends_on_host_outputs = true;
    for (uint32_t i = 0; i < 2; i++) {
        buffers[i].keys = build_scratch(builder, ordering->dtype, all);
        if (out.payload.base != BASE_NONE && (i == 0 || passes + copies > 2))
            buffers[i].payload = build_scratch(builder, payload_dtype, all);
    }
    struct sweeps sweeps = prepare_sweeps(builder, ordering, shape);

    for (uint32_t pass = 0; pass < passes; pass++) {
        bool last = pass == passes - 1;
        struct ordering digit = *ordering;
        digit.bits.low += pass * DIGIT_BITS;
        digit.kept = last ? ordering->kept : ordering->length;
        struct array counted = in.keys;
        in.keys = snapshot_of(builder, counted, buffers[1].keys);
        build_places(builder, &digit, &sweeps, pass, counted,
                     in.keys.base == BASE_SNAPSHOT ? in.keys : NO_ARRAY);
        struct pairs next = last && !copies ? out : buffers[pass % 2];
        if (last && out.keys.base == BASE_NONE)
            next.keys = out.keys;
        build_sweep(builder, &digit, &sweeps, pass, in, next);
        in = next;
    }
    if (copies) {
        copy_out(builder, ordering, in.keys, out.keys);
        copy_out(builder, ordering, in.payload, out.payload);
    }
}

void build_sort(struct builder *builder, const struct ordering *ordering, struct pairs in,
                struct pairs out) {
    const struct tuning *tuning = builder->tuning;
    struct tile_shape shape = sweep_shape(tuning, in, out);
    if (ordering->length <= tile_size(tuning->short_tile))
        build_short_rows(builder, ordering, tuning->short_tile, in, out);
    else if (ordering->length <= tile_size(shape))
        build_short_rows(builder, ordering, shape, in, out);
    else
        build_long_rows(builder, ordering, shape, in, out);
}
