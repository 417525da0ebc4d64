/* Broadcasting, and planning for gather and searchsorted, whose two inputs broadcast. */
#pragma once

#include "daemon/ops/common/builder.h"
#include "proto/step.h"

/* A read from a random address takes as long as reading this many bytes in order. */
#define SCATTERED_READ_COST 64

/* An input as a kernel reads it. It may have any strides, but is never packed. */
struct source {
    struct array array;
    struct layout layout;
};

/* Returns the type that NumPy promotes a and b to. */
vkm_dtype common_dtype(vkm_dtype a, vkm_dtype b);
/* Returns the accumulator with which a kernel compares a and b in shaders/numbers/compare.glsl. */
enum accumulator comparing_accumulator(const struct tuning *tuning, vkm_dtype a, vkm_dtype b);

/* Returns the layout with axes of length 1 added in front, until it has `ndim`. */
struct layout with_dimensions(const struct layout *layout, uint32_t ndim);
/* Sets the result's shape, or returns false if the two cannot broadcast. */
bool broadcast_shapes(const struct layout *a, const struct layout *b, struct layout *result);

/* Returns the layout of the first element of each of x's lines along the step's axis. */
struct layout line_starts(const struct step *step, const struct layout *x);
/* Returns the indices' layout with as many axes as x. A vector of indices lies along the axis. */
struct layout indices_along_axis(const struct step *step, const struct layout *indices);
/* Sets the error for an index that is out of range on the step's axis. */
void explain_index_outside_axis(const struct step *step, struct error *error);
/* Returns an axis's stride, or 0 if the axis has one element and so may broadcast. */
uint64_t stride_along(const struct layout *layout, uint32_t axis);

/* Returns an input, copied to scratch if it is packed, or if it is to be `separate` from an output
 * that replaces it. */
struct source source_of(struct builder *builder, const struct step *step, unsigned input,
                        bool separate);
/* Adds a kernel of shaders/lib/broadcast.glsl, which writes a result of that shape to `out`. */
struct dispatch *build_broadcast(struct builder *builder, const struct shader *shader,
                                 const struct source *first, const struct source *second,
                                 const struct layout *result, struct array out);
