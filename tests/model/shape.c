#include "tests/model/shape.h"

uint64_t shape_count(const struct shape *shape) {
    uint64_t count = 1;
    for (uint32_t d = 0; d < shape->ndim; d++)
        count *= shape->dims[d];
    return count;
}

bool same_shape(const struct shape *a, const struct shape *b) {
    return a->ndim == b->ndim && memcmp(a->dims, b->dims, a->ndim * sizeof a->dims[0]) == 0;
}

struct shape shape_broadcast(struct shape a, struct shape b) {
    struct shape whole = a.ndim > b.ndim ? a : b, part = a.ndim > b.ndim ? b : a;
    for (uint32_t back = 1; back <= part.ndim; back++)
        if (whole.dims[whole.ndim - back] == 1)
            whole.dims[whole.ndim - back] = part.dims[part.ndim - back];
    return whole;
}

struct lines shape_lines(const struct shape *shape, int axis) {
    struct lines lines = {1, 1, 1};
    for (int d = 0; d < (int)shape->ndim; d++) {
        if (d == axis || axis == ALL_AXES)
            lines.length *= shape->dims[d];
        else if (d < axis)
            lines.outer *= shape->dims[d];
        else
            lines.inner *= shape->dims[d];
    }
    return lines;
}

vkm_tensor shape_tensor(const struct shape *shape, vkm_dtype type) {
    vkm_tensor tensor = {.dtype = type, .ndim = shape->ndim};
    memcpy(tensor.shape, shape->dims, shape->ndim * sizeof shape->dims[0]);
    return tensor;
}

struct shape tensor_shape(const vkm_tensor *tensor) {
    struct shape shape = {.ndim = tensor->ndim};
    memcpy(shape.dims, tensor->shape, sizeof shape.dims);
    return shape;
}

uint64_t tensor_count(const vkm_tensor *tensor) {
    struct shape shape = tensor_shape(tensor);
    return tensor->dtype ? shape_count(&shape) : 0;
}

uint64_t tensor_bytes(const vkm_tensor *tensor) {
    return tensor_count(tensor) * type_size(tensor->dtype);
}
