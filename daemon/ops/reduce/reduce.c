/* reduce: folds an axis, a whole tensor or each segment to one value. */
#include <math.h>
#include <sys/param.h>

#include "daemon/ops/common/dense.h"
#include "daemon/ops/common/fold.h"
#include "daemon/ops/common/logits.h"
#include "daemon/ops/common/operation.h"
#include "daemon/ops/common/segment_folds.h"
#include "daemon/ops/reduce/args.h"

static enum fold fold_of(const struct step *step) {
    return (enum fold)step->options[OPTION_OP].choice;
}

static bool finds_index(enum fold fold) {
    return fold == FOLD_ARGMIN || fold == FOLD_ARGMAX;
}

static struct dims dims_of(const struct step *step) {
    const struct layout *x = &step->inputs[0].layout;
    return step->options[OPTION_AXIS].given ? dims_along(x, step_axis(step))
                                            : (struct dims){1, x->elements, 1};
}

static bool check_types(const struct step *step, const struct tuning *tuning, vkm_dtype *result,
                        struct error *error) {
    enum fold fold = fold_of(step);
    vkm_dtype in = step->inputs[0].layout.dtype;
    if (finds_index(fold))
        return check_integer_result(step, "indices", MAX(dims_of(step).extent, 1) - 1, result,
                                    error);
    *result =
        fold == FOLD_SUM || fold == FOLD_PROD ? step_sum_dtype(step) : step_out_dtype(step, in);
    if ((fold == FOLD_MEAN || fold == FOLD_LOGSUMEXP) &&
        !check_float_result(step, fold_names[fold], result, error))
        return false;
    return (fold != FOLD_PROD && fold != FOLD_LOGSUMEXP) ||
           check_native_arithmetic(tuning, fold_names[fold], working_dtype(in, *result), error);
}

static bool check_segmented(const struct step *step, const struct tuning *tuning,
                            struct layout *result, struct error *error) {
    const struct layout *offsets = &step_segments(step)->layout;
    *result = (struct layout){
        .ndim = 1, .shape = {MAX(offsets->elements, 1) - 1}, .varying = offsets->varying};
    if (!check_types(step, tuning, &result->dtype, error))
        return false;
    return !finds_index(fold_of(step)) || dtype_is_signed_integer(result->dtype) ||
           BAD(error, "out_dtype is %s, but the index of an empty segment, -1, needs a signed type",
               dtype_name(result->dtype));
}

static bool check(const struct step *step, const struct tuning *tuning, struct layout *result,
                  struct error *error) {
    const struct layout *x = &step->inputs[0].layout;
    enum fold fold = fold_of(step);
    if (!check_axis(step, error))
        return false;
    if (step_segments(step))
        return check_segmented(step, tuning, result, error);
    if (dims_of(step).extent == 0 && (fold == FOLD_MIN || fold == FOLD_MAX || finds_index(fold)))
        return BAD(error, "%s of an empty axis has no answer; x has shape %s", fold_names[fold],
                   layout_shape_text(x).text);
    for (uint32_t axis = 0; axis < x->ndim; axis++) {
        if (step->options[OPTION_AXIS].given && axis != step_axis(step)) {
            result->varying |= (uint32_t)axis_varies(x, axis) << result->ndim;
            result->shape[result->ndim++] = x->shape[axis];
        } else if (step->options[OPTION_KEEPDIMS].flag) {
            result->shape[result->ndim++] = 1;
        }
    }
    return check_types(step, tuning, &result->dtype, error);
}

/* Each round, and each partial result that a thread folds to finish, adds a rounding. This limit
 * and that of the tuning's max_rounds keep an f32 sum within its error bound. */
#define MAX_FINISH_ITEMS 32

/* One dispatch of a reduction, which shortens each line to a few partial results. */
struct pass {
    struct geometry geometry;
    struct dims partials; /* a result for each workgroup along a line */
    bool finishes;        /* The last of those workgroups folds the others' results. */
    bool collects;        /* It does so by waiting for them. */
};

/* Returns the size of collect.glsl's state, which takes 8 bytes for every 32 bits. */
static uint64_t collected_bytes(const struct fold_types *types, struct dims partials) {
    bool wide = dtype_size(types->carried) == 8;
    return partials.outer * partials.extent * (1 + wide + finds_index(types->fold)) *
           sizeof(uint64_t);
}

static struct pass pass_for(const struct tuning *tuning, const struct fold_types *types,
                            struct dims dims, vkm_dtype dtype) {
    enum accumulator accumulator = fold_accumulator(types, dtype);
    bool narrow_sum = accumulator != types->accumulator;
    struct geometry geometry = geometry_for(tuning, dims, dtype, accumulator, TILING_ROUNDS);
    uint64_t tile = geometry_tile_length(&geometry);
    uint64_t max_rounds =
        MIN(tuning->max_rounds, narrow_sum ? NARROW_SUM_ELEMENTS / tile : UINT64_MAX);
    dims.extent = geometry_runs(tuning, &geometry, dtype, max_rounds);
    bool finishes = dims.extent > 1 && dims.extent <= (uint64_t)geometry.team * MAX_FINISH_ITEMS &&
                    geometry_blocks(&geometry) * sizeof(uint32_t) <= ARG_MAX_ZEROES && !narrow_sum;
    bool collects = finishes && tuning->look_back && geometry.team == geometry.threads &&
                    types->carried != DTYPE_SCALED &&
                    collected_bytes(types, dims) <= ARG_MAX_ZEROES;
    return (struct pass){geometry, dims, finishes, collects};
}

static struct dispatch *build_pass(struct builder *builder, const struct fold_types *types,
                                   const struct pass *pass, struct array in, struct array out) {
    struct dispatch *dispatch = build_tile_folds(builder, types, &pass->geometry, in, out);
    if (pass->finishes || pass->partials.extent < dispatch->args.tiles)
        dispatch_in_runs(dispatch, pass->partials.extent);
    if (pass->collects) {
        dispatch->kernel.constants[ID_SPINS] = MAX(builder->tuning->spins, 1);
        dispatch->args.zeroed_bytes = (uint32_t)collected_bytes(types, pass->partials);
    } else if (pass->finishes) {
        dispatch_bind(dispatch, ARG_PARTIALS,
                      build_scratch(builder, DTYPE_SCALED, dims_count(pass->partials)));
        dispatch->args.zeroed_bytes =
            (uint32_t)(divide_up(dispatch->args.blocks, 2) * sizeof(uint64_t));
    }
    return dispatch;
}

/* Splits the plan's last dispatch into the two of stages.glsl, and returns the second. */
static struct dispatch *split_into_stages(struct builder *builder, const struct geometry *geometry,
                                          struct dispatch *first) {
    const struct dispatch whole = *first;
    enum accumulator accumulator = geometry->accumulator;
    uint64_t threads = (uint64_t)whole.args.tiles * geometry->team * geometry->dims.outer;
    struct array results = build_scratch(
        builder, accumulator == ACC_U32 || accumulator == ACC_F32 ? VKM_U64 : DTYPE_SCALED,
        threads);
    first->kernel.constants[ID_STAGE] = STAGE_THREADS;
    first->kernel.constants[ID_LINES] = 1;
    first->args.zeroed_bytes = 0;
    first->args.groups = (uint32_t)divide_up(threads, geometry->threads);
    dispatch_bind(first, ARG_OUT, results);

    struct dispatch *second = build_duplicate(builder, &whole);
    second->kernel.constants[ID_STAGE] = STAGE_TEAMS;
    second->kernel.constants[ID_VIEW_AXES] = second->kernel.constants[ID_VIEW_STEPS] = 0;
    dispatch_bind(second, ARG_IN, results);
    return second;
}

/* Folds tiles, then the tiles' results, until each line has one. argmin and argmax carry each
 * winner's index beside its value, and write only the index at the end. */
static struct dispatch *build_passes(struct builder *builder, const struct fold_types *types,
                                     struct dims dims, struct array in, struct array out) {
    bool with_index = finds_index(types->fold);
    struct array indices = {0};
    for (;;) {
        struct pass pass = pass_for(builder->tuning, types, dims, in.dtype);
        dims = pass.partials;
        bool last = dims.extent == 1 || pass.finishes;
        struct array values = !last ? build_scratch(builder, types->carried, dims_count(dims))
                              : with_index ? (struct array){.dtype = types->carried}
                                           : out;
        struct dispatch *dispatch = build_pass(builder, types, &pass, in, values);
        /* A workgroup of many rows uses all that it reads, and needs no stages. */
        if (reads_across_rows(in, pass.geometry.dims) &&
            pass.geometry.team * SECTOR_ROWS * 2 > pass.geometry.threads)
            dispatch = split_into_stages(builder, &pass.geometry, dispatch);
        if (with_index) {
            dispatch_bind(dispatch, ARG_INDICES_IN, indices);
            indices = last ? out : build_scratch(builder, VKM_I64, dims_count(dims));
            dispatch_bind(dispatch, ARG_INDICES_OUT, indices);
        }
        if (last)
            return dispatch;
        in = values;
    }
}

static void plan_logsumexp(const struct step *step, struct builder *builder) {
    struct logits logits = {
        .x = (step_segments(step) ? separate_input : tiled_input)(builder, step,
                                                                  step->inputs[0].layout.dtype),
        .dims = dims_of(step),
        .temperature = 1,
        .result_dtype = step->outputs[0].layout.dtype,
    };
    struct array out = dense_output(builder, step, logits.result_dtype);
    if (step_segments(step))
        build_segment_logsumexp(builder, step, &logits, out);
    else
        build_summary(builder, &logits, out);
    build_output_copy(builder, step, out);
}

/* Returns the bits that the kernel writes for the min or max of an empty segment. */
static uint64_t empty_bits(const struct fold_types *types, vkm_dtype result) {
    if (dtype_is_float(types->stored))
        return float_bits(types->fold == FOLD_MIN ? INFINITY : -INFINITY, types->stored);
    return identity_bits(types, result);
}

static void plan_segments(const struct step *step, const struct fold_types *types,
                          struct builder *builder) {
    struct segments segments =
        build_marked_segments(builder, step, false, fold_of(step) > FOLD_PROD);
    if (segments.count == 0)
        return;
    vkm_dtype result = step->outputs[0].layout.dtype;
    struct array in = separate_input(builder, step, segment_input_dtype(types));
    struct array out =
        dense_output(builder, step, finds_index(types->fold) ? result : types->stored);
    bool compares = types->fold == FOLD_MIN || types->fold == FOLD_MAX;
    build_segment_reduce(builder, &segments, types, fold_of(step) == FOLD_MEAN,
                         compares ? empty_bits(types, result) : 0, in, out);
    build_output_copy(builder, step, out);
}

static void plan(const struct step *step, struct builder *builder) {
    enum fold fold = fold_of(step);
    if (fold == FOLD_LOGSUMEXP) {
        plan_logsumexp(step, builder);
        return;
    }
    vkm_dtype x_dtype = step->inputs[0].layout.dtype, result = step->outputs[0].layout.dtype;
    struct fold_types types =
        fold_types_for(builder->tuning, fold, x_dtype, finds_index(fold) ? x_dtype : result);
    if (step_segments(step)) {
        plan_segments(step, &types, builder);
        return;
    }
    if (dims_of(step).extent == 1 && !finds_index(fold) && !dtype_is_float(x_dtype) &&
        !dtype_is_float(result)) {
        struct array out = dense_output(builder, step, result); /* Each integer is its own fold. */
        build_dense_copy(builder, step->outputs[0].layout.elements,
                         tiled_input(builder, step, x_dtype), out);
        build_output_copy(builder, step, out);
        return;
    }
    struct array in = tiled_input(builder, step, types.loaded);
    struct array out = dense_output(builder, step, finds_index(fold) ? VKM_I64 : types.stored);
    struct dispatch *last = build_passes(builder, &types, dims_of(step), in, out);
    if (fold == FOLD_MEAN) {
        last->kernel.constants[ID_MEAN] = true;
        last->args.MEAN_DIVISOR = dims_of(step).extent;
    }
    build_output_copy(builder, step, out);
}

static bool fuses(const struct step *step) {
    return !step_segments(step) && fold_of(step) != FOLD_LOGSUMEXP;
}

const struct operation_code reduce_code = {.check = check, .plan = plan, .fuses = fuses};
