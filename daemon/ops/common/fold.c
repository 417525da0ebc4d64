#include "daemon/ops/common/fold.h"

#include <sys/param.h>

#include "daemon/ops/common/operation.h"

vkm_dtype working_dtype(vkm_dtype in, vkm_dtype out) {
    if (dtype_is_float(in) == dtype_is_float(out))
        return wider_dtype(in, out);
    return dtype_is_float(out) ? VKM_F64 : out;
}

static struct fold_types float_types(const struct tuning *tuning, enum fold fold, vkm_dtype in,
                                     vkm_dtype out) {
    bool wide = working_dtype(in, out) == VKM_F64;
    vkm_dtype real = wide ? VKM_F64 : VKM_F32;
    if (fold == FOLD_PROD)
        return (struct fold_types){fold, wide ? ACC_SCALED64 : ACC_SCALED32, in, real, DTYPE_SCALED,
                                   out};
    return (struct fold_types){FOLD_SUM, wide ? f64_accumulator(tuning) : ACC_F32, in, real, real,
                               out};
}

struct fold_types fold_types_for(const struct tuning *tuning, enum fold fold, vkm_dtype in,
                                 vkm_dtype out) {
    vkm_dtype work = working_dtype(in, out);
    if (fold != FOLD_SUM && fold != FOLD_PROD && fold != FOLD_MEAN) {
        bool loses_sign = dtype_is_signed_integer(in) && dtype_is_unsigned_integer(work);
        vkm_dtype key = loses_sign ? in : work;
        return (struct fold_types){fold, bits_accumulator(key), key, key, key, key};
    }
    if (dtype_is_float(work))
        return float_types(tuning, fold, in, out);
    /* Wrapping arithmetic gives the same bits with or without a sign. */
    struct fold_types types = {fold, bits_accumulator(work), work, work, work, work};
    if (in != VKM_F64) /* The integer kernels cannot convert f64. */
        types.loaded = in;
    if (dtype_size(out) == dtype_size(work))
        types.stored = out;
    return types;
}

uint64_t identity_bits(const struct fold_types *types, vkm_dtype out) {
    if (types->fold == FOLD_MIN)
        return MIN(dtype_highest(types->initial), dtype_highest(out));
    return (uint64_t)MAX(dtype_lowest(types->initial), dtype_lowest(out)) &
           all_bits(types->initial);
}

enum accumulator fold_accumulator(const struct fold_types *types, vkm_dtype in) {
    bool narrow = types->fold == FOLD_SUM && types->accumulator == ACC_U64 && is_narrow(in) &&
                  !dtype_is_float(in);
    return narrow ? ACC_U32 : types->accumulator;
}

struct dispatch *build_tile_folds(struct builder *builder, const struct fold_types *types,
                                  const struct geometry *geometry, struct array in,
                                  struct array out) {
    struct dispatch *dispatch = build_tiled(builder, reduce_modules, geometry, in, out);
    dispatch->kernel.constants[ID_FOLD] = types->fold;
    return dispatch;
}

/* Folds each tile of `in` into new scratch, shaped as geometry_partials(). A running sum of floats
 * keeps its order only if each total has the bits that the tile's scan ends on, so the scan's own
 * kernel adds those. */
static struct array build_partials(struct builder *builder, const struct fold_types *types,
                                   const struct geometry *geometry, struct array in) {
    struct array partials =
        build_scratch(builder, types->carried, dims_count(geometry_partials(geometry)));
    if (types->fold == FOLD_SUM && dtype_is_float(types->carried))
        build_tiled(builder, scan_modules, geometry, in, partials)->kernel.constants[ID_PASS] =
            PASS_TOTALS;
    else
        build_tile_folds(builder, types, geometry, in, partials);
    return partials;
}

/* Scans each tile of `in` into `out`, starting from its entry in `carries` if there are any. */
static struct dispatch *build_tile_scans(struct builder *builder, const struct fold_types *types,
                                         const struct geometry *geometry, struct array in,
                                         struct array carries, struct array out) {
    struct dispatch *dispatch = build_tiled(builder, scan_modules, geometry, in, out);
    dispatch->kernel.constants[ID_FOLD] = types->fold;
    dispatch->kernel.constants[ID_PASS] = carries.base == BASE_NONE ? PASS_PLAIN : PASS_CARRIED;
    dispatch_bind(dispatch, ARG_CARRY, carries);
    return dispatch;
}

/* Adds a single-pass scan. A tile's state is its own total and, if a row has more tiles than a team
 * has threads, its running total, in 8 bytes for every 32 bits. Scratch may hold anything that a
 * client chose, so a state there is cleared before each use. */
static struct dispatch *build_look_back(struct builder *builder, const struct fold_types *types,
                                        const struct geometry *geometry, struct array in,
                                        struct array out) {
    struct dims words = geometry_partials(geometry);
    words.inner =
        divide_up(dtype_size(types->carried), 4) * (words.extent > geometry->team ? 2 : 1);
    uint64_t bytes = dims_count(words) * sizeof(uint64_t);
    struct array state = {0};
    uint32_t zeroed_bytes = builder->zeroed_bytes + bytes <= ARG_MAX_ZEROES ? (uint32_t)bytes : 0;
    builder->zeroed_bytes += zeroed_bytes;
    if (!zeroed_bytes) {
        state = build_scratch(builder, VKM_U64, dims_count(words));
        build_clear(builder, state);
    }
    struct dispatch *dispatch = build_tile_scans(builder, types, geometry, in, state, out);
    dispatch->args.zeroed_bytes = zeroed_bytes;
    dispatch->kernel.constants[ID_PASS] = PASS_LOOK_BACK;
    dispatch->kernel.constants[ID_SPINS] = builder->tuning->spins;
    return dispatch;
}

/* Look-back rounds its running total once for each workgroup's worth of tiles. This many roundings
 * of an f32, with those within the tiles, stay inside the error that a sum is allowed. */
#define MAX_F32_HOPS 128

static bool can_look_back(const struct tuning *tuning, const struct fold_types *types,
                          const struct geometry *geometry) {
    if (!tuning->look_back || geometry->dims.inner != 1 || types->carried == DTYPE_SCALED ||
        geometry->accumulator != types->accumulator)
        return false;
    return types->accumulator != ACC_F32 ||
           geometry_tiles(geometry) <= (uint64_t)MAX_F32_HOPS * geometry->team;
}

struct dispatch *build_scan(struct builder *builder, const struct fold_types *types,
                            struct dims dims, bool reverse, struct array in, struct array out) {
    vkm_dtype widest = wider_dtype(in.dtype, out.dtype);
    enum accumulator accumulator = fold_accumulator(types, in.dtype);
    struct geometry geometry =
        geometry_for(builder->tuning, dims, widest, accumulator, TILING_LOOK_BACK);
    bool look_back = can_look_back(builder->tuning, types, &geometry);
    if (!look_back)
        geometry = geometry_for(builder->tuning, dims, widest, accumulator, TILING_FOLD);
    geometry.reverse = reverse;
    struct array carries = {0};
    if (geometry_tiles(&geometry) > 1) {
        if (look_back)
            return build_look_back(builder, types, &geometry, in, out);
        carries = build_partials(builder, types, &geometry, in);
        build_scan(builder, types, geometry_partials(&geometry), false, carries, carries)
            ->args.flags = FLAG_EXCLUSIVE;
    }
    return build_tile_scans(builder, types, &geometry, in, carries, out);
}

/* The offsets of a tile of groups start from the offsets of the tiles' totals, which is the same
 * problem with fewer groups. One group, or one digit, is a plain exclusive scan. */
void build_offsets(struct builder *builder, const struct fold_types *types, struct dims dims,
                   struct array in, struct array out) {
    struct dispatch *last = NULL;
    if (dims.extent == 1 || dims.inner == 1) {
        struct dims rows = {dims.outer, dims.extent * dims.inner, 1};
        last = build_scan(builder, types, rows, false, in, out);
    } else {
        struct geometry geometry =
            geometry_for(builder->tuning, dims, wider_dtype(in.dtype, out.dtype),
                         fold_accumulator(types, in.dtype), TILING_FOLD);
        struct array starts = build_partials(builder, types, &geometry, in);
        build_offsets(builder, types, geometry_partials(&geometry), starts, starts);
        last = build_tile_scans(builder, types, &geometry, in, starts, out);
    }
    last->args.flags = FLAG_EXCLUSIVE;
}

void build_exclusive_sum(struct builder *builder, struct array counts, uint64_t length) {
    struct fold_types types = fold_types_for(builder->tuning, FOLD_SUM, counts.dtype, counts.dtype);
    build_scan(builder, &types, (struct dims){1, length, 1}, false, counts, counts)->args.flags =
        FLAG_EXCLUSIVE;
}
