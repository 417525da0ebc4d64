/* How gather and scatter read their indices. */
#pragma once

#include "tests/model/op.h"
#include "tests/model/source.h"

/* Returns the shape of the indices with as many dimensions as x. A vector lies along the axis. */
static inline struct shape indices_shape(const struct op *op) {
    struct shape shape = op->second.shape;
    if (shape.ndim == op->shape.ndim)
        return shape;
    uint64_t count = shape_count(&shape);
    shape.ndim = op->shape.ndim;
    for (int d = 0; d < (int)shape.ndim; d++)
        shape.dims[d] = d == op_axis(op) ? count : 1;
    return shape;
}

/* Returns a shape that has one element for each line of x. */
static inline struct shape lines_shape(const struct op *op) {
    struct shape shape = op->shape;
    shape.dims[op_axis(op)] = 1;
    return shape;
}

/* Returns the position that one of the indices names in a line of this length. */
static inline uint64_t position_of(const struct source *indices, uint64_t which, uint64_t length) {
    real index = wrap(indices->dtype, source_bits(indices, which));
    return (uint64_t)(index < 0 ? index + length : index);
}
