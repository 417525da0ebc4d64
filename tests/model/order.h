/* The order of keys. They are compared as numbers, and not by their digits as the kernels do. */
#pragma once

#include <math.h>

#include "tests/model/op.h"
#include "tests/model/source.h"

_Static_assert(LDBL_MAX_EXP > DBL_MAX_EXP, "a real must reach above every finite f64");

/* What decides an element's place in a stable sort. */
struct rank {
    real key; /* is never NaN, and is less for a key that comes earlier */
    uint64_t position;
};

/* Returns a number that compares as `key` sorts. Infinity steps down, so that NaN is above it. */
static inline real ordered_key(real key) {
    return isnan(key) ? INFINITY : key == INFINITY ? LDBL_MAX : key;
}

/* Returns the digit of an element that the op's `bits` select, or all bits if it has none. */
static inline uint64_t key_digit(const struct op *op, uint64_t bits) {
    return op->bits.high ? bits >> op->bits.low & low_bits(op->bits.high - op->bits.low) : bits;
}

/* Returns the rank, in the op's direction, of an element of x that has these bits. */
static inline struct rank rank_of(const struct op *op, uint64_t bits, uint64_t position) {
    real key = decode(op->dtype, key_digit(op, bits));
    if (is_float(op->dtype))
        key = ordered_key(key);
    return (struct rank){op->descending ? -key : key, position};
}

static inline bool rank_is_before(struct rank a, struct rank b) {
    return a.key < b.key || (a.key == b.key && a.position < b.position);
}

/* Sorts the `length` elements of `x` that start at `first` and lie `stride` apart. Returns their
 * ranks in order, for the caller to free. */
struct rank *sorted_ranks(const struct op *op, const struct source *x, uint64_t first,
                          uint64_t stride, uint64_t length);
