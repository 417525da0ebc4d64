/* The right answers of sort, topk and histogram. Keys are compared as numbers, not by digits. */
#ifndef CONFORMANCE_REFERENCE_KEYS_H
#define CONFORMANCE_REFERENCE_KEYS_H

#include "run.h"
#include "spec.h"

struct rank {
    real key; /* never NaN, and less for a key that comes earlier */
    uint64_t position;
};

/* A number that compares as the key sorts. */
real ordered_key(real key);
struct rank reference_rank(const struct spec *spec, const void *x, uint64_t index,
                           uint64_t position);
bool rank_is_before(struct rank a, struct rank b);
/* The keys of a line of `x`, in the spec's order, for the caller to free. */
struct rank *reference_order(const struct spec *spec, const void *x, uint64_t first, uint64_t step,
                             uint64_t length);

/* Whether `got` has the bits of `want` or, if its type is another, is a copy of it. */
bool reference_check_moved(struct run *run, const char *name, vkm_dtype from, vkm_dtype to,
                           const void *got, const void *want, uint64_t count);
/* Whether the results are right, bit for bit. All arrays are dense, in C order. `results` goes by
 * `enum output`, with NULL for those that the job lacks. */
bool reference_check_sort(struct run *run, const struct spec *spec, const void *x,
                          const void *values, const void *const *results);
bool reference_check_histogram(struct run *run, const struct spec *spec, const void *x,
                               const void *counts);

#endif
