/* The right answers, worked out one element at a time in more precision than any type has. */
#ifndef CONFORMANCE_REFERENCE_H
#define CONFORMANCE_REFERENCE_H

#include "run.h"
#include "spec.h"

/* The documented bounds for f32 arithmetic, and the one that replaces both for f64. */
#define SUM_TOLERANCE 1e-5L
#define SOFTMAX_TOLERANCE 5e-5L
#define F64_TOLERANCE 1e-12L
#define SOFTMAX_FLOOR 1e-30L

/* Whether a result is what some number within `slack` of `want`, of type `from`, converts to. */
bool reference_allows(real got, vkm_dtype result, vkm_dtype from, real want, real slack);
/* Whether `out` is right for `x` and `mask`. All are dense, in C order. */
bool reference_check(struct run *run, const struct spec *spec, const void *x, const void *mask,
                     const void *out);

#endif
