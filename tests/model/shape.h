/* The shapes of dense tensors in C order, and the arithmetic of their indices. */
#pragma once

#include "tests/model/number.h"

struct shape {
    uint32_t ndim;
    uint64_t dims[VKM_MAX_DIMS];
};

#define SHAPE(...) ((struct shape){COUNT(((uint64_t[]){__VA_ARGS__})), {__VA_ARGS__}})

/* This stands for an axis where the whole tensor is taken as one line. */
#define ALL_AXES (-1)

/* A tensor seen as [outer, length, inner]. A line is `length` elements that lie `inner` apart. */
struct lines {
    uint64_t outer, length, inner;
};

uint64_t shape_count(const struct shape *shape);
bool same_shape(const struct shape *a, const struct shape *b);
/* Returns the shape to which both of these broadcast. */
struct shape shape_broadcast(struct shape a, struct shape b);
/* Returns the lines along an axis, which counts from the start or is ALL_AXES. */
struct lines shape_lines(const struct shape *shape, int axis);

/* Returns a dense tensor that has no memory yet. */
vkm_tensor shape_tensor(const struct shape *shape, vkm_dtype type);
struct shape tensor_shape(const vkm_tensor *tensor);
/* These two return 0 for a tensor that has no type. */
uint64_t tensor_count(const vkm_tensor *tensor);
uint64_t tensor_bytes(const vkm_tensor *tensor);

/* Returns the index of a line's first element. */
static inline uint64_t line_start(struct lines lines, uint64_t line) {
    if (lines.inner == 1)
        return line * lines.length;
    return line / lines.inner * lines.length * lines.inner + line % lines.inner;
}

/* Returns which element of the shape `own` stands at `index` once it is broadcast to `whole`. */
static inline uint64_t broadcast_index(const struct shape *own, const struct shape *whole,
                                       uint64_t index) {
    if (own->ndim == 1 && whole->ndim == 1)
        return own->dims[0] == 1 ? 0 : index;
    uint64_t at = 0, stride = 1;
    for (uint32_t back = 1; back <= own->ndim; back++) {
        uint64_t length = whole->dims[whole->ndim - back], kept = own->dims[own->ndim - back];
        at += (kept == 1 ? 0 : index % length) * stride;
        index /= length;
        stride *= kept;
    }
    return at;
}
