/* The input of the folds and of copy: one random block, which the device repeats, so that gigabytes
 * cost one small upload. Every element is an integer, its "level", times a unit. That makes the
 * CPU's sums exact. Indices here count from the start of the input buffer. */
#pragma once

#include "tests/bench/cases/case.h"

/* The block's length is a prime, so that no row, tile or stride falls in step with the repeats. */
#define PERIOD 1046527

/* Returns an element's level. A float's level times its unit lies between -4 and 4. */
int64_t periodic_level(vkm_dtype dtype, uint64_t index);
double periodic_unit(vkm_dtype dtype);
/* Returns the bits of the element that has this level. */
uint64_t periodic_bits(vkm_dtype dtype, int64_t level);

/* Since the input repeats, its first maximum would always be near its start. So max and argmax get
 * a peak: one element above all others. Its index counts from the start of the case's x. */
int64_t periodic_peak_level(vkm_dtype dtype);
uint64_t periodic_peak_index(const struct bench_case *c);
/* Writes the peak, or else the element that it replaced. */
vkm_status periodic_set_peak(vkm_buffer *input, const struct bench_case *c, bool present);

/* Fills the whole buffer with the repeating block. */
vkm_status periodic_fill(vkm_client *client, vkm_buffer *input, vkm_dtype dtype);
/* Sets every bit of the first `size` bytes, rounded up to words. That makes every float a NaN. */
vkm_status poison_output(vkm_client *client, vkm_buffer *output, uint64_t size);
