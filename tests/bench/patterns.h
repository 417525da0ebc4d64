/* Where segments end, and what a mask keeps. The CUB baseline makes the very same ones, so
 * nvcc compiles this header too. */
#pragma once

#include <stdbool.h>

#include "tests/bench/scramble.h"

enum pattern_kind { PATTERN_HUGE, PATTERN_POWER_LAW, PATTERN_EVEN };
/* An even pattern is named by the length of its segments. */
#define PATTERN_NAMES "huge", "power-law"

#define HUGE_SEGMENTS 16
#define EMPTY_ONE_IN 8
/* These keep segments and masks apart from the keys, whose seeds are their indices. */
#define SEGMENT_SEED (UINT64_C(1) << 40)
#define MASK_SEED (UINT64_C(2) << 40)

struct pattern {
    enum pattern_kind kind;
    uint64_t length; /* of each segment of an even pattern */
};

/* Draws a length. One in n reaches n, so each octave of lengths holds about as many of the
 * elements. */
HOST_AND_DEVICE uint64_t power_law_length(uint64_t word, uint64_t longest) {
    uint64_t length = (UINT64_C(1) << 32) / ((word >> 32) + 1);
    if (word % EMPTY_ONE_IN == 0)
        return 0;
    return length < longest ? length : longest;
}

/* Returns the end of segment `index`, which begins at `start`. The first that ends at `count` is
 * the last. */
HOST_AND_DEVICE uint64_t segment_end(struct pattern pattern, uint64_t count, uint64_t index,
                                     uint64_t start) {
    uint64_t word = scramble(SEGMENT_SEED + index), share = count / HUGE_SEGMENTS + 1;
    uint64_t end = start + pattern.length;
    if (pattern.kind == PATTERN_POWER_LAW)
        end = start + power_law_length(word, share);
    else if (pattern.kind == PATTERN_HUGE)
        end = (index + 1) * share + word % (share - share / 4);
    return end < count ? end : count;
}

HOST_AND_DEVICE bool mask_keeps(uint64_t percent, uint64_t index) {
    return scramble(MASK_SEED + index) % 100 < percent;
}
