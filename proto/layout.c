#include "proto/layout.h"

#include <inttypes.h>
#include <string.h>

#include "proto/bounds.h"
#include "proto/dtype.h"
#include "proto/text.h"

/* steps_along() returns how many strides an axis spans. A packed axis spans one for each packed
 * group. */
static uint64_t steps_along(const struct layout *layout, uint32_t axis) {
    uint64_t length = layout->shape[axis];
    if (layout_packs(layout, axis))
        return (length + layout->pack_lanes - 1) / layout->pack_lanes;
    return length;
}

/* cell_elements() returns how many elements lie together at each address that the strides reach. */
static uint64_t cell_elements(const struct layout *layout) {
    return layout->pack_lanes ? layout->pack_lanes : 1;
}

static bool resolve_packing(struct layout *layout, struct error *error) {
    if (!layout->pack_lanes) {
        layout->pack_axis = 0;
        return true;
    }
    if (layout->pack_lanes != 4 && layout->pack_lanes != 8)
        return BAD(error, "pack_lanes is %" PRIu64 "; it must be 4 or 8", layout->pack_lanes);
    int64_t ndim = layout->ndim;
    if (layout->pack_axis < -ndim || layout->pack_axis >= ndim)
        return BAD(error, "pack_axis %" PRId64 " is out of range for %" PRId64 " dimensions",
                   layout->pack_axis, ndim);
    if (layout->pack_axis < 0)
        layout->pack_axis += ndim;
    return true;
}

/* A length of 0 counts as 1 against the limit, so that no product of some lengths overflows. */
static bool count_elements(struct layout *layout, struct error *error) {
    uint64_t product = 1;
    bool empty = false;
    for (uint32_t axis = 0; axis < layout->ndim; axis++) {
        if (layout->shape[axis] == 0)
            empty = true;
        else if (__builtin_mul_overflow(product, layout->shape[axis], &product) ||
                 product > PROTO_MAX_ELEMENTS)
            return FAIL(error, VKM_TOO_LARGE, "shape %s is past the limit of %" PRIu64 " elements",
                        layout_shape_text(layout).text, PROTO_MAX_ELEMENTS);
    }
    layout->elements = empty ? 0 : product;
    return true;
}

static void resolve_strides(struct layout *layout) {
    uint64_t stride = cell_elements(layout);
    bool in_order = true;
    for (uint32_t axis = layout->ndim; axis-- > 0;) {
        if (!layout->has_strides)
            layout->strides[axis] = stride;
        if (layout->shape[axis] > 1 && layout->strides[axis] != stride)
            in_order = false;
        stride *= steps_along(layout, axis);
    }
    layout->dense = layout->elements == 0 || (in_order && !layout->pack_lanes);
}

static bool measure_span(struct layout *layout, struct error *error) {
    layout->span = 0;
    if (layout->elements == 0)
        return true;
    uint64_t limit = PROTO_MAX_SPAN_BYTES / dtype_size(layout->dtype);
    uint64_t end = cell_elements(layout);
    for (uint32_t axis = 0; axis < layout->ndim; axis++) {
        uint64_t reach = 0;
        if (__builtin_mul_overflow(steps_along(layout, axis) - 1, layout->strides[axis], &reach) ||
            reach > limit - end)
            return FAIL(error, VKM_TOO_LARGE, "strides reach past the limit of %" PRIu64 " bytes",
                        PROTO_MAX_SPAN_BYTES);
        end += reach;
    }
    layout->span = end * dtype_size(layout->dtype);
    return true;
}

bool layout_resolve(struct layout *layout, struct error *error) {
    if (!dtype_size(layout->dtype))
        return BAD(error, "dtype %d is not a known type", (int)layout->dtype);
    if (layout->ndim > VKM_MAX_DIMS)
        return FAIL(error, VKM_TOO_LARGE, "shape has %" PRIu32 " dimensions; the limit is %d",
                    layout->ndim, VKM_MAX_DIMS);
    if (!resolve_packing(layout, error) || !count_elements(layout, error))
        return false;
    resolve_strides(layout);
    return measure_span(layout, error);
}

/* Each axis's stride must step over everything that the axes of smaller stride reach. */
bool layout_check_writable(const struct layout *layout, struct error *error) {
    if (layout->dense)
        return true;
    for (uint32_t axis = 0; axis < layout->ndim; axis++) {
        if (steps_along(layout, axis) < 2)
            continue;
        uint64_t below = cell_elements(layout);
        for (uint32_t other = 0; other < layout->ndim; other++) {
            if (other != axis && layout->strides[other] <= layout->strides[axis])
                below += (steps_along(layout, other) - 1) * layout->strides[other];
        }
        if (layout->strides[axis] < below)
            return BAD(error,
                       "stride %" PRIu64 " of axis %" PRIu32
                       " makes an output's elements overlap or interleave",
                       layout->strides[axis], axis);
    }
    return true;
}

bool layout_same_shape(const struct layout *a, const struct layout *b) {
    return a->ndim == b->ndim && memcmp(a->shape, b->shape, a->ndim * sizeof *a->shape) == 0;
}

bool layout_same_places(const struct layout *a, const struct layout *b) {
    if (dtype_size(a->dtype) != dtype_size(b->dtype) || a->elements != b->elements)
        return false;
    if (a->dense && b->dense)
        return true;
    if (!layout_same_shape(a, b) || a->pack_lanes != b->pack_lanes || a->pack_axis != b->pack_axis)
        return false;
    for (uint32_t axis = 0; axis < a->ndim; axis++) {
        if (steps_along(a, axis) > 1 && a->strides[axis] != b->strides[axis])
            return false;
    }
    return true;
}

struct layout layout_dense_like(const struct layout *layout, vkm_dtype dtype) {
    struct layout dense = {.dtype = dtype,
                           .ndim = layout->ndim,
                           .varying = layout->varying,
                           .elements = layout->elements};
    memcpy(dense.shape, layout->shape, sizeof dense.shape);
    resolve_strides(&dense);
    dense.span = dense.elements * dtype_size(dtype);
    return dense;
}

struct shape_text layout_shape_text(const struct layout *layout) {
    struct shape_text out = {"["};

    for (uint32_t axis = 0; axis < layout->ndim; axis++)
        text_append(out.text, sizeof out.text, "%s%" PRIu64, axis ? ", " : "", layout->shape[axis]);
    text_append(out.text, sizeof out.text, "]");
    return out;
}
