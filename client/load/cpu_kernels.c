/* This file is built with -ffast-math, so that the compiler can use libm's vector expf(). */
#include "client/load/cpu_kernels.h"

#include <math.h>
#include <sys/param.h>

#include "client/load/dataset.h"

/* This many sums run side by side, to hide an addition's latency. */
#define PARTIAL_SUMS 32
/* Floats are summed in blocks of this many, and the blocks in double, to keep the error small. */
#define BLOCK UINT64_C(2048)

void cpu_scan(const uint32_t *restrict in, uint32_t *restrict out, uint64_t count) {
    uint32_t total = 0;
#pragma GCC unroll 8
    for (uint64_t i = 0; i < count; i++)
        out[i] = total += in[i];
}

VECTORISED static float sum_block(const float *in, uint64_t count) {
    float partial[PARTIAL_SUMS] = {0}, total = 0;
    for (; count >= PARTIAL_SUMS; count -= PARTIAL_SUMS, in += PARTIAL_SUMS) {
        for (unsigned k = 0; k < PARTIAL_SUMS; k++)
            partial[k] += in[k];
    }
    for (unsigned k = 0; k < PARTIAL_SUMS; k++)
        total += partial[k];
    for (uint64_t i = 0; i < count; i++)
        total += in[i];
    return total;
}

float cpu_sum(const float *in, uint64_t count) {
    double total = 0;
    for (uint64_t first = 0; first < count; first += BLOCK)
        total += sum_block(in + first, MIN(count - first, BLOCK));
    return (float)total;
}

VECTORISED static void softmax(const float *restrict in, float *restrict out, uint64_t count) {
    float largest = in[0];
    for (uint64_t i = 0; i < count; i++)
        largest = fmaxf(largest, in[i]);
    double total = 0;
    for (uint64_t first = 0; first < count; first += BLOCK) {
        uint64_t length = MIN(count - first, BLOCK);
        for (uint64_t i = first; i < first + length; i++)
            out[i] = expf(in[i] - largest);
        total += sum_block(out + first, length);
    }
    float scale = (float)(1 / total);
    for (uint64_t i = 0; i < count; i++)
        out[i] *= scale;
}

void cpu_softmax(const float *restrict in, float *restrict out, uint64_t count) {
    softmax(in, out, count);
}

VECTORISED static void sort_offset(const uint32_t *restrict in, uint32_t *restrict out,
                                   uint64_t count) {
    uint32_t totals[DIGITS] = {0}, next[DIGITS] = {0};
    for (uint64_t row = 0; row < count; row += DIGITS) {
#pragma GCC unroll 1
        for (unsigned digit = 0; digit < DIGITS; digit++)
            totals[digit] += in[row + digit];
    }
    for (unsigned digit = 1; digit < DIGITS; digit++)
        next[digit] = next[digit - 1] + totals[digit - 1];
    for (uint64_t row = 0; row < count; row += DIGITS) {
#pragma GCC unroll 1
        for (unsigned digit = 0; digit < DIGITS; digit++) {
            out[row + digit] = next[digit];
            next[digit] += in[row + digit];
        }
    }
}

void cpu_sort_offset(const uint32_t *restrict in, uint32_t *restrict out, uint64_t count) {
    sort_offset(in, out, count);
}

/* This radix sort takes a byte at a time, from the lowest. */
void cpu_sort(const uint32_t *in, uint32_t *out, uint32_t *scratch, uint64_t count) {
    uint64_t next[sizeof *in][UINT8_MAX + 1] = {0};
    for (uint64_t i = 0; i < count; i++) {
        for (unsigned byte = 0; byte < sizeof *in; byte++)
            next[byte][(uint8_t)(in[i] >> 8 * byte)]++;
    }
    for (unsigned byte = 0; byte < sizeof *in; byte++) {
        for (uint64_t digit = 0, total = 0; digit <= UINT8_MAX; digit++) {
            total += next[byte][digit];
            next[byte][digit] = total - next[byte][digit];
        }
        uint32_t *to = byte % 2 ? out : scratch;
        for (uint64_t i = 0; i < count; i++)
            to[next[byte][(uint8_t)(in[i] >> 8 * byte)]++] = in[i];
        in = to;
    }
}
