/* Seeded random numbers that are the same on every machine: SplitMix64. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proto/containers.h"

struct random {
    uint64_t state;
};

static inline uint64_t random_bits(struct random *random) {
    uint64_t bits = random->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* random_below() returns a number below `limit`, or 0 if `limit` is 0. */
static inline uint64_t random_below(struct random *random, uint64_t limit) {
    return limit ? random_bits(random) % limit : 0;
}

/* random_between() can return either end. */
static inline uint64_t random_between(struct random *random, uint64_t low, uint64_t high) {
    return low + random_below(random, high - low + 1);
}

static inline bool one_in(struct random *random, uint64_t count) {
    return random_below(random, count) == 0;
}

/* random_signed() returns a number from -1 up to 1, with every bit of an f64 in use. */
static inline double random_signed(struct random *random) {
    return (double)(int64_t)random_bits(random) * 0x1p-63;
}

#define PICK(random, array) ((array)[random_below(random, COUNT(array))])
