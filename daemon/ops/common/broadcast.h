/* What map, gather and searchsorted share: two inputs that broadcast to a dense result. */
#ifndef OPS_BROADCAST_H
#define OPS_BROADCAST_H

#include "daemon/ops/common/builder.h"
#include "proto/step.h"

/* A read from anywhere in memory takes as long as this many bytes in order. */
#define SCATTERED_READ_COST 64

/* An input where a kernel reads it: with any strides, but not packed. */
struct source {
    struct array array;
    struct layout layout;
};

/* NumPy's type for a mixture of the two. */
vkm_dtype common_dtype(vkm_dtype a, vkm_dtype b);
/* Of a kernel that compares the two through shaders/lib/compare.glsl. */
enum accumulator comparing_accumulator(const struct tuning *tuning, vkm_dtype a, vkm_dtype b);

/* The same elements, with axes of length 1 added in front up to `ndim`. */
struct layout with_dimensions(const struct layout *layout, uint32_t ndim);
/* Sets the result's shape, or returns false if the two cannot broadcast. */
bool broadcast_shapes(const struct layout *a, const struct layout *b, struct layout *result);

/* Returns the layout of the first element of each of x's lines along the step's axis. */
struct layout line_starts(const struct step *step, const struct layout *x);

/* A `separate` input is one that the kernel cannot overwrite as it reads. */
struct source source_of(struct builder *builder, const struct step *step, unsigned input,
                        bool separate);
/* A kernel of shaders/lib/broadcast.glsl, which writes a result of that shape to `out`. */
struct dispatch *build_broadcast(struct builder *builder, const struct shader *shader,
                                 const struct source *first, const struct source *second,
                                 const struct layout *result, struct array out);

#endif
