#include "daemon/ops/fold.h"

#include <string.h>

#include "proto/dtype.h"

vkm_dtype working_dtype(vkm_dtype in, vkm_dtype out) {
    if (dtype_is_float(in) == dtype_is_float(out))
        return wider_dtype(in, out);
    if (dtype_is_float(out) || dtype_size(in) == 8 || dtype_size(out) == 8)
        return VKM_F64;
    return VKM_F32;
}

uint64_t float_bits(double value, vkm_dtype dtype) {
    if (dtype == VKM_F16)
        return half_from_double(value);
    if (dtype == VKM_F32) {
        float single = (float)value;
        uint32_t bits = 0;
        memcpy(&bits, &single, sizeof bits);
        return bits;
    }
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

struct fold_types fold_types_for(enum fold fold, vkm_dtype in, vkm_dtype out) {
    vkm_dtype work = working_dtype(in, out);
    bool wide = dtype_size(work) == 8;
    struct fold_types types = {.fold = fold == FOLD_MEAN ? FOLD_SUM : fold,
                               .accumulator = wide ? ACC_U64 : ACC_U32,
                               .loaded = work,
                               .carried = work,
                               .stored = work};
    if (types.fold != FOLD_SUM && types.fold != FOLD_PROD)
        return types; /* comparisons run on keys made of the working type's bits */

    types.loaded = in;
    if (dtype_is_float(work)) {
        types.accumulator = wide ? ACC_F64 : ACC_F32;
        types.carried = wide ? VKM_F64 : VKM_F32;
        if (dtype_is_float(out))
            types.stored = out;
    } else if (dtype_size(out) == dtype_size(work)) {
        types.stored = out; /* wrapping arithmetic gives the same bits with or without a sign */
    }
    return types;
}

struct dispatch *build_tile_folds(struct builder *builder, const struct fold_types *types,
                                  const struct geometry *geometry, struct array in,
                                  struct array out) {
    struct dispatch *dispatch = build_tiled(builder, reduce_modules, geometry, in, out);
    dispatch->kernel.constants[ID_FOLD] = types->fold;
    return dispatch;
}

struct array build_partials(struct builder *builder, const struct fold_types *types,
                            const struct geometry *geometry, struct array in) {
    struct array partials = build_scratch(builder, types->carried, geometry_partials(geometry));
    build_tile_folds(builder, types, geometry, in, partials);
    return partials;
}

struct dispatch *build_tile_scans(struct builder *builder, const struct fold_types *types,
                                  const struct geometry *geometry, struct array in,
                                  struct array carries, struct array out) {
    struct dispatch *dispatch = build_tiled(builder, scan_modules, geometry, in, out);
    dispatch->kernel.constants[ID_FOLD] = types->fold;
    dispatch->kernel.constants[ID_PASS] = carries.base == BASE_NONE ? PASS_PLAIN : PASS_CARRIED;
    dispatch_bind(dispatch, JOB_CARRY, carries);
    return dispatch;
}

/* Each tile's state is its own total and its running total, in 8 bytes for every 32 bits. Scratch
 * may hold anything that a client chose, so the state is cleared before each use. */
static struct dispatch *build_look_back(struct builder *builder, const struct fold_types *types,
                                        const struct geometry *geometry, struct array in,
                                        struct array out) {
    struct view words = geometry_partials(geometry);
    words.inner = dtype_size(types->carried) == 8 ? 4 : 2;
    struct array state = build_scratch(builder, VKM_U64, words);
    build_flat(builder, &clear_modules[ACC_U32], words.outer * words.extent * words.inner, 1,
               (struct array){0}, state);
    struct dispatch *dispatch = build_tile_scans(builder, types, geometry, in, state, out);
    dispatch->kernel.constants[ID_PASS] = PASS_LOOK_BACK;
    dispatch->kernel.constants[ID_SPINS] = builder->tuning->spins;
    return dispatch;
}

struct dispatch *build_scan(struct builder *builder, const struct fold_types *types,
                            struct view view, bool reverse, struct array in, struct array out) {
    bool look_back = tuning_single_pass(builder->tuning) && view.inner == 1;
    struct geometry geometry =
        geometry_for(builder->tuning, view, wider_dtype(in.dtype, out.dtype), types->accumulator,
                     look_back ? TILING_LOOK_BACK : TILING_FOLD);
    geometry.reverse = reverse;
    struct array carries = {0};
    if (geometry_tiles(&geometry) > 1) {
        if (look_back)
            return build_look_back(builder, types, &geometry, in, out);
        carries = build_partials(builder, types, &geometry, in);
        build_scan(builder, types, geometry_partials(&geometry), false, carries, carries)
            ->record.flags = JOB_EXCLUSIVE;
    }
    return build_tile_scans(builder, types, &geometry, in, carries, out);
}
