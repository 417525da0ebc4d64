/* The types and shapes that docs/user/operations.md gives gather and the operations after it. */
#ifndef CONFORMANCE_SPEC_SELECTION_H
#define CONFORMANCE_SPEC_SELECTION_H

#include "spec.h"

/* The type that an arithmetic map gives without `out_dtype`. */
vkm_dtype map_natural_type(const struct spec *spec);
/* That in which a map computes, or in which two operands are compared unless both are integers. It
 * may be f16 or bf16. */
vkm_dtype selection_working_type(const struct spec *spec);
struct shape selection_result_shape(const struct spec *spec);

uint32_t gather_axis(const struct spec *spec);
/* The shape of the indices, with as many dimensions as `x`. */
struct shape gather_indices_shape(const struct spec *spec);

#endif
