/* The input of work that takes no keys: a random block, repeated on the device, so that gigabytes
 * cost one small upload. Every element is an integer "level" times a unit, which makes the CPU's
 * sums exact. */
#ifndef BENCH_DATA_H
#define BENCH_DATA_H

#include <vkmill.h>

#include "cases.h"

/* A prime, so that no row, tile or stride falls in step with the repeats. */
#define PERIOD 1046527

/* The level of the input buffer's element `index`. Floats lie between -4 and 4. */
int64_t data_level(vkm_dtype dtype, uint64_t index);
double data_unit(vkm_dtype dtype);

/* Since the input repeats, its first maximum is always near its start. So max and argmax get one
 * element above all others, at this index of its tensor. */
int64_t data_peak_level(vkm_dtype dtype);
uint64_t data_peak_index(const struct bench_case *c);
vkm_status data_set_peak(vkm_buffer *input, const struct bench_case *c, bool present);

vkm_status data_fill(vkm_client *client, vkm_buffer *input, vkm_dtype dtype);
/* Sets all bits, which makes a NaN of every float, in the first `size` bytes. */
vkm_status data_poison(vkm_client *client, vkm_buffer *output, uint64_t size);

#endif
