/* Small helpers for arrays of any type, whose elements travel as their bits. */
#ifndef BENCH_ELEMENTS_H
#define BENCH_ELEMENTS_H

#include <string.h>
#include <vkmill.h>

#include "proto/error.h"

static inline uint64_t smaller(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t larger(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

/* A copy of a constant size is one instruction, and any other a call. */
static inline void element_copy(void *to, const void *from, unsigned size) {
    if (size == 4)
        memcpy(to, from, 4);
    else if (size == 8)
        memcpy(to, from, 8);
    else
        memcpy(to, from, size);
}

static inline uint64_t element_get(const unsigned char *array, unsigned size, uint64_t index) {
    uint64_t bits = 0;
    element_copy(&bits, array + index * size, size);
    return bits;
}

static inline void element_set(unsigned char *array, unsigned size, uint64_t index, uint64_t bits) {
    element_copy(array + index * size, &bits, size);
}

/* Keeps a failure's message, which any later call of the library replaces. */
static inline bool succeeded(vkm_status status, struct error *error) {
    return status == VKM_OK || FAIL(error, status, "%s", vkm_last_error());
}

#endif
