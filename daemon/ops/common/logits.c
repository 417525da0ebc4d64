#include "daemon/ops/common/logits.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "daemon/ops/common/fold.h"

/* Beyond this factor from 1, a temperature's reciprocal nears the ends of f32's range. */
#define F32_TEMPERATURE_RANGE 1e30

/* Each round may scale the sum so far by an exponential, whose error adds up. */
#define MAX_ROUNDS 16

static bool needs_f64(const struct logits *logits) {
    return working_dtype(logits->x.dtype, logits->result_dtype) == VKM_F64;
}

/* In f32, adding a mask to a large logit would lose the digits that the exponential magnifies. */
static vkm_dtype summary_dtype(const struct tuning *tuning, const struct logits *logits) {
    bool gains = dtype_is_float(logits->mask.dtype) ||
                 logits->temperature > F32_TEMPERATURE_RANGE ||
                 logits->temperature < 1 / F32_TEMPERATURE_RANGE;
    return needs_f64(logits) || (gains && tuning->has_f64) ? VKM_F64 : VKM_F32;
}

/* Returns the scale's bits, kept normal and finite so that its product with 0 or inf is no NaN. */
static uint64_t scale_bits(double scale, vkm_dtype dtype) {
    bool wide = dtype == VKM_F64;
    return float_bits(fmin(fmax(scale, wide ? DBL_MIN : FLT_MIN), wide ? DBL_MAX : FLT_MAX), dtype);
}

enum accumulator logits_accumulator(const struct tuning *tuning, const struct logits *logits) {
    return summary_dtype(tuning, logits) == VKM_F64 ? ACC_F64 : ACC_F32;
}

struct geometry logits_geometry(const struct tuning *tuning, const struct logits *logits,
                                enum tiling tiling) {
    vkm_dtype widest =
        wider_dtype(wider_dtype(logits->x.dtype, logits->mask.dtype), logits->result_dtype);
    return geometry_for(tuning, logits->dims, widest, logits_accumulator(tuning, logits),
                        logits->mask.base == BASE_NONE ? tiling : TILING_TWO_LOADS);
}

void dispatch_on_logits(struct dispatch *dispatch, const struct tuning *tuning,
                        const struct logits *logits) {
    dispatch->kernel.constants[ID_ROUGH_EXP] = !needs_f64(logits);
    dispatch->kernel.constants[ID_MASK_TYPE] = logits->mask.dtype;
    dispatch_bind(dispatch, ARG_MASK, logits->mask);
    memcpy(dispatch->args.MASK_STRIDES, logits->mask_strides, sizeof logits->mask_strides);
    double scale =
        dtype_is_float(logits->mask.dtype) ? logits->temperature : 2 / logits->temperature;
    dispatch->args.LOGIT_SCALE = scale_bits(scale, summary_dtype(tuning, logits));
}

struct dispatch *build_on_logits(struct builder *builder, const struct shader *modules,
                                 const struct logits *logits, const struct geometry *geometry,
                                 struct array out) {
    struct dispatch *dispatch = build_tiled(builder, modules, geometry, logits->x, out);
    dispatch_on_logits(dispatch, builder->tuning, logits);
    return dispatch;
}

/* Adds a pass that merges the maxima and sums of the pass before. */
static struct dispatch *build_merge(struct builder *builder, const struct logits *logits,
                                    const struct geometry *geometry, struct summary earlier,
                                    struct array out) {
    struct dispatch *dispatch =
        build_tiled(builder, summarise_modules, geometry, earlier.maxima, out);
    dispatch->kernel.constants[ID_ROUGH_EXP] = !needs_f64(logits);
    dispatch->kernel.constants[ID_PASS] = PASS_CARRIED;
    dispatch_bind(dispatch, ARG_SUMS_IN, earlier.sums);
    /* Under a float mask the maxima have already been divided by the temperature. */
    double scale = dtype_is_float(logits->mask.dtype) ? 2 : 2 / logits->temperature;
    dispatch->args.LOGIT_SCALE = scale_bits(scale, earlier.maxima.dtype);
    return dispatch;
}

struct summary build_summary(struct builder *builder, const struct logits *logits,
                             struct array logsumexp) {
    vkm_dtype dtype = summary_dtype(builder->tuning, logits);
    struct geometry geometry = logits_geometry(builder->tuning, logits, TILING_ROUNDS);
    struct summary earlier = {0};
    for (;;) {
        struct dims partials = geometry_partials(&geometry);
        bool first = earlier.maxima.base == BASE_NONE;
        if (first)
            partials.extent =
                geometry_runs(builder->tuning, &geometry, logits->x.dtype, MAX_ROUNDS);
        bool finishes = partials.extent == 1 && logsumexp.base != BASE_NONE;
        struct summary next = {.maxima = logsumexp};
        if (!finishes) {
            next.maxima = build_scratch(builder, dtype, dims_count(partials));
            next.sums = build_scratch(builder, dtype, dims_count(partials));
        }
        struct dispatch *dispatch =
            first ? build_on_logits(builder, summarise_modules, logits, &geometry, next.maxima)
                  : build_merge(builder, logits, &geometry, earlier, next.maxima);
        if (partials.extent < dispatch->args.tiles)
            dispatch_in_runs(dispatch, partials.extent);
        dispatch_bind(dispatch, ARG_SUMS_OUT, next.sums);
        dispatch->args.flags = finishes ? FLAG_LOGSUMEXP : 0;
        if (partials.extent == 1)
            return next;
        earlier = next;
        geometry =
            geometry_for(builder->tuning, partials, dtype, geometry.accumulator, TILING_TWO_LOADS);
    }
}
