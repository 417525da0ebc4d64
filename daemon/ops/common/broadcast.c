#include "daemon/ops/common/broadcast.h"

#include <inttypes.h>
#include <sys/param.h>

#include "daemon/ops/common/dense.h"
#include "daemon/ops/common/operation.h"
#include "daemon/ops/common/views.h"

/* Returns the size of the narrowest float type that holds every value of `dtype`, or else 8. */
static unsigned float_size(vkm_dtype dtype) {
    return dtype_is_float(dtype) ? dtype_size(dtype) : MIN(2 * dtype_size(dtype), 8);
}

vkm_dtype common_dtype(vkm_dtype a, vkm_dtype b) {
    if (a == b)
        return a;
    if (dtype_is_float(a) || dtype_is_float(b)) {
        unsigned size = MAX(float_size(a), float_size(b));
        if (size == 2 && dtype_is_float(a) != dtype_is_float(b))
            return dtype_is_float(a) ? a : b;
        return size == 8 ? VKM_F64 : VKM_F32;
    }
    if (dtype_is_signed_integer(a) == dtype_is_signed_integer(b))
        return wider_dtype(a, b);
    static const vkm_dtype with_sign[] = {
        [1] = VKM_I16, [2] = VKM_I32, [4] = VKM_I64, [8] = VKM_F64};
    vkm_dtype is_signed = dtype_is_signed_integer(a) ? a : b, other = is_signed == a ? b : a;
    return wider_dtype(with_sign[dtype_size(other)], is_signed);
}

enum accumulator comparing_accumulator(const struct tuning *tuning, vkm_dtype a, vkm_dtype b) {
    if ((dtype_is_float(a) || dtype_is_float(b)) && common_dtype(a, b) == VKM_F64)
        return f64_accumulator(tuning);
    return bits_accumulator(wider_dtype(a, b));
}

struct layout with_dimensions(const struct layout *layout, uint32_t ndim) {
    uint32_t added = ndim > layout->ndim ? ndim - layout->ndim : 0;
    struct layout wide = *layout;
    wide.ndim += added;
    wide.varying <<= added;
    for (uint32_t axis = 0; axis < wide.ndim; axis++) {
        wide.shape[axis] = axis < added ? 1 : layout->shape[axis - added];
        wide.strides[axis] = axis < added ? 0 : layout->strides[axis - added];
    }
    return wide;
}

/* A length that is not yet known may turn out to be 1, or to equal the other's. */
bool broadcast_shapes(const struct layout *a, const struct layout *b, struct layout *result) {
    const struct layout both[] = {with_dimensions(a, b->ndim), with_dimensions(b, a->ndim)};
    result->ndim = both[0].ndim;
    for (uint32_t axis = 0; axis < result->ndim; axis++) {
        bool fixed = false;
        uint64_t length = 1, longest = 0;
        for (const struct layout *one = both; one < both + 2; one++) {
            if (axis_varies(one, axis)) {
                longest = MAX(longest, one->shape[axis]);
            } else if (one->shape[axis] != 1) {
                if (fixed && length != one->shape[axis])
                    return false;
                fixed = true;
                length = one->shape[axis];
            }
        }
        bool varies = !fixed && (axis_varies(&both[0], axis) || axis_varies(&both[1], axis));
        result->shape[axis] = varies ? longest : length;
        result->varying |= (uint32_t)varies << axis;
    }
    return true;
}

struct layout line_starts(const struct step *step, const struct layout *x) {
    struct layout lines = *x;
    lines.shape[step_axis(step)] = 1;
    lines.varying &= ~(1U << step_axis(step));
    lines.ndim = x->ndim > 1 ? x->ndim : 0;
    return lines;
}

struct layout indices_along_axis(const struct step *step, const struct layout *indices) {
    uint32_t ndim = step->inputs[0].layout.ndim, axis = step_axis(step);
    if (indices->ndim != 1 || ndim <= 1)
        return *indices;
    struct layout spread = with_dimensions(&(struct layout){0}, ndim);
    spread.shape[axis] = indices->shape[0];
    spread.strides[axis] = indices->strides[0];
    spread.varying = indices->varying << axis;
    return spread;
}

void explain_index_outside_axis(const struct step *step, struct error *error) {
    error_set(error, VKM_BAD_ARGUMENT,
              "indices holds an index outside axis %" PRIu32 " of x, whose length is %" PRIu64,
              step_axis(step), step_length(step));
}

struct source source_of(struct builder *builder, const struct step *step, unsigned input,
                        bool separate) {
    const struct layout *layout = &step->inputs[input].layout;
    if (!layout->pack_lanes && !(separate && step->in_place))
        return (struct source){step_input(step, input), *layout};
    return (struct source){dense_copy(builder, step_input(step, input), layout, layout->dtype),
                           layout_dense_like(layout, layout->dtype)};
}

uint64_t stride_along(const struct layout *layout, uint32_t axis) {
    return layout->shape[axis] == 1 ? 0 : layout->strides[axis];
}

struct dispatch *build_broadcast(struct builder *builder, const struct shader *shader,
                                 const struct source *first, const struct source *second,
                                 const struct layout *result, struct array out) {
    struct dispatch *dispatch = build_striped(builder, shader, result->elements,
                                              builder->tuning->flat_tile, first->array, out);
    struct layout a = with_dimensions(&first->layout, result->ndim),
                  b = with_dimensions(&second->layout, result->ndim);
    uint32_t count = 0;
    for (uint32_t axis = result->ndim; axis-- > 0;) {
        if (result->shape[axis] != 1)
            count = append_axis(&dispatch->args, count, true, result->shape[axis],
                                stride_along(&a, axis), stride_along(&b, axis));
    }
    dispatch->args.FASTER_AXES = MAX(count, 1) - 1;
    dispatch_bind(dispatch, ARG_SECOND, second->array);
    dispatch->kernel.constants[ID_SECOND_TYPE] = second->array.dtype;
    builder->plan.cost += result->elements * dtype_size(second->array.dtype);
    return dispatch;
}
