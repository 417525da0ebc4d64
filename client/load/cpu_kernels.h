/* The CPU's operations, as a C programmer would write them for speed without intrinsics. */
#pragma once

#include <stdint.h>

void cpu_scan(const uint32_t *restrict in, uint32_t *restrict out, uint64_t count);
float cpu_sum(const float *in, uint64_t count);
void cpu_softmax(const float *restrict in, float *restrict out, uint64_t count);
/* `count` must be a multiple of DIGITS. */
void cpu_sort_offset(const uint32_t *restrict in, uint32_t *restrict out, uint64_t count);
/* `scratch` must have room for `count` keys. */
void cpu_sort(const uint32_t *in, uint32_t *out, uint32_t *scratch, uint64_t count);
