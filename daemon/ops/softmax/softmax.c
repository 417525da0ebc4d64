/* softmax: normalised exponentials along an axis or within each segment, with an optional mask. */
#include <math.h>

#include "daemon/ops/common/broadcast.h"
#include "daemon/ops/common/dense.h"
#include "daemon/ops/common/logits.h"
#include "daemon/ops/common/operation.h"
#include "daemon/ops/common/segment_folds.h"

enum { X, MASK };

static double temperature_of(const struct step *step) {
    const struct option_value *option = &step->options[OPTION_TEMPERATURE];
    return option->given ? number_to_double(option->number) : 1;
}

static bool broadcasts(const struct layout *mask, const struct layout *x) {
    struct layout wide = with_dimensions(mask, x->ndim);
    for (uint32_t axis = 0; axis < x->ndim; axis++)
        wide.shape[axis] = wide.shape[axis] == 1 ? x->shape[axis] : wide.shape[axis];
    return shapes_may_match(x, &wide, x->ndim);
}

static bool check_mask(const struct layout *mask, const struct layout *x, struct error *error) {
    if (mask->dtype != VKM_U8 && !dtype_is_float(mask->dtype))
        return BAD(error,
                   "mask is %s; it must be a float type, to add, or u8, to keep where it is not 0",
                   dtype_name(mask->dtype));
    if (!broadcasts(mask, x))
        return BAD(error, "mask of shape %s does not broadcast to %s", layout_shape_text(mask).text,
                   layout_shape_text(x).text);
    return true;
}

static bool check(const struct step *step, const struct tuning *tuning, struct layout *result,
                  struct error *error) {
    const struct layout *x = &step->inputs[X].layout;
    vkm_dtype dtype = VKM_NO_DTYPE;
    if (!check_axis(step, error) || !check_float_result(step, "softmax", &dtype, error) ||
        !check_native_arithmetic(tuning, "softmax", working_dtype(x->dtype, dtype), error))
        return false;
    double temperature = temperature_of(step);
    if (!isfinite(temperature) || temperature <= 0)
        return BAD(error, "temperature is %g; it must be finite and above 0", temperature);
    *result = layout_dense_like(x, dtype);
    const struct layout *mask = &step->inputs[MASK].layout;
    return !step->inputs[MASK].given ||
           (check_mask(mask, x, error) &&
            (mask->dtype != VKM_F64 || tuning->has_f64 ||
             FAIL(error, VKM_UNSUPPORTED,
                  "a mask of f64 needs f64 arithmetic, which the device lacks; convert the mask "
                  "to f32 first, as by astype(\"float32\") or `vkmill copy --out-dtype f32`")));
}

/* Returns the mask's layout in x's shape, with a stride of 0 along each axis that it repeats on. */
static struct layout broadcast_mask(const struct layout *mask, const struct layout *x) {
    struct layout wide = layout_dense_like(x, mask->dtype), padded = with_dimensions(mask, x->ndim);
    for (uint32_t axis = 0; axis < x->ndim; axis++)
        wide.strides[axis] = padded.shape[axis] == 1 ? 0 : padded.strides[axis];
    if (mask->pack_lanes && mask->shape[mask->pack_axis] > 1) {
        wide.pack_lanes = mask->pack_lanes;
        wide.pack_axis = mask->pack_axis + x->ndim - mask->ndim;
    }
    wide.dense = false;
    return wide;
}

/* True if a single stride, which it sets, walks the axes from `first` up to `end`. */
static bool single_stride(const struct layout *layout, uint32_t first, uint32_t end,
                          uint64_t *stride) {
    uint64_t walked = 1;
    *stride = 0;
    for (uint32_t axis = end; axis-- > first;) {
        if (axis >= layout->ndim || layout->shape[axis] == 1)
            continue;
        if (walked == 1)
            *stride = layout->strides[axis];
        if (layout->strides[axis] != *stride * walked)
            return false;
        walked *= layout->shape[axis];
    }
    return true;
}

static bool three_strides(const struct layout *layout, uint32_t axis, uint64_t *strides) {
    return !layout->pack_lanes && single_stride(layout, 0, axis, &strides[0]) &&
           single_stride(layout, axis, axis + 1, &strides[1]) &&
           single_stride(layout, axis + 1, layout->ndim, &strides[2]);
}

/* The kernel reads a mask through three strides. A mask that needs more is copied out in full. */
static void place_mask(const struct step *step, struct builder *builder, struct logits *logits) {
    struct layout mask = broadcast_mask(&step->inputs[MASK].layout, &step->inputs[X].layout);
    logits->mask = step_input(step, MASK);
    if (three_strides(&mask, step_axis(step), logits->mask_strides))
        return;
    logits->mask = dense_form(builder, logits->mask, &mask, mask.dtype);
    mask = layout_dense_like(&mask, mask.dtype);
    three_strides(&mask, step_axis(step), logits->mask_strides);
}

static struct dispatch *build_lines(struct builder *builder, const struct logits *logits,
                                    struct array out) {
    struct geometry geometry = logits_geometry(builder->tuning, logits, TILING_FOLD);
    bool whole = geometry_tiles(&geometry) == 1;
    if (!whole)
        geometry = logits_geometry(builder->tuning, logits, TILING_SECOND);
    struct summary summary = whole ? (struct summary){0} : build_summary(builder, logits, NO_ARRAY);
    struct dispatch *last = build_on_logits(builder, softmax_modules, logits, &geometry, out);
    last->kernel.constants[ID_PASS] = whole ? PASS_PLAIN : PASS_CARRIED;
    last->is_costly |= geometry.accumulator == ACC_F64;
    dispatch_bind(last, ARG_MAXIMA, summary.maxima);
    dispatch_bind(last, ARG_SUMS_IN, summary.sums);
    return last;
}

static void plan(const struct step *step, struct builder *builder) {
    const struct layout *x = &step->inputs[X].layout;
    struct logits logits = {
        .x = (step_segments(step) ? dense_input : tiled_input)(builder, step, x->dtype),
        .dims = dims_along(x, step_axis(step)),
        .temperature = temperature_of(step),
        .result_dtype = step->outputs[0].layout.dtype,
    };
    if (step->inputs[MASK].given)
        place_mask(step, builder, &logits);
    struct array out = dense_output(builder, step, logits.result_dtype);
    logits.x = transposed_into(builder, logits.x, logits.dims, out);
    struct dispatch *last = step_segments(step) ? build_segment_softmax(builder, step, &logits, out)
                                                : build_lines(builder, &logits, out);
    if (!last)
        return;
    last->kernel.constants[ID_LOG] = step->options[OPTION_LOG].flag;
    last->args.flags = step->options[OPTION_MASKED_ZERO].flag ? FLAG_MASKED_ZERO : 0;
    build_output_copy(builder, step, out);
}

const struct operation_code softmax_code = {.check = check, .plan = plan};
