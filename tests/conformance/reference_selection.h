/* The right answers of gather and the operations after it. All arrays are dense, in C order. */
#ifndef CONFORMANCE_REFERENCE_SELECTION_H
#define CONFORMANCE_REFERENCE_SELECTION_H

#include "run.h"
#include "spec.h"

/* The length of the result of compact or runs. */
uint64_t reference_length(const struct spec *spec, const void *x, const void *second);
bool reference_check_selection(struct run *run, const struct spec *spec, const void *x,
                               const void *second, const void *out);
bool reference_check_map(struct run *run, const struct spec *spec, const void *a, const void *b,
                         const void *out);
/* An operand as map and searchsorted compare it. */
real compared_value(const struct spec *spec, vkm_dtype working, real value);

#endif
