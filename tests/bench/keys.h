/* The keys that are sorted and counted. Each follows from its index alone, so a check needs no copy
 * of the input, and the CUB baseline sorts the very same ones. nvcc compiles this header too. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "tests/bench/scramble.h"

enum key_kind {
    KEYS_UNIFORM,
    KEYS_EQUAL,
    KEYS_FEW,
    KEYS_LOW_ENTROPY,
    KEYS_ZIPF,
    KEYS_SORTED,
    KEYS_NORMAL
};
#define KEY_KIND_NAMES "uniform", "equal", "few", "low-entropy", "zipf", "sorted", "normal"

#define FEW_KEYS 16
#define ZIPF_OCTAVES 24

/* What the keys of one case have in common. */
struct key_source {
    enum key_kind kind;
    unsigned bits;
    bool is_signed;    /* the keys are signed integers */
    uint64_t infinity; /* the bits of infinity, or 0 if the keys are integers */
    uint64_t step;     /* UINT64_MAX over the number of keys */
};

HOST_AND_DEVICE uint64_t key_sign(const struct key_source *source) {
    return UINT64_C(1) << (source->bits - 1);
}

/* Returns a key that rises with `word`. Floats lie between -2 and 2. */
HOST_AND_DEVICE uint64_t key_in_order(const struct key_source *source, uint64_t word) {
    uint64_t sign = key_sign(source), rank = word >> (64 - source->bits);
    if (source->infinity)
        return rank < sign ? sign | (sign - 1 - rank) / 2 : (rank - sign) / 2;
    return source->is_signed ? rank ^ sign : rank;
}

/* Returns a nearly normal key, the sum of four uniform numbers. Floats lie between -4 and 4. */
HOST_AND_DEVICE uint64_t normal_key(const struct key_source *source, uint64_t index) {
    uint64_t word = 0;
    for (uint64_t i = 0; i < 4; i++)
        word += scramble(4 * index + i) / 4;
    if (!source->infinity)
        return key_in_order(source, word);
    /* The double is scaled to the type's exponent bias, and its fraction cut to the type's. */
    int fraction = source->bits == 64 ? 52 : source->bits == 32 ? 23 : 7;
    double scale = source->bits == 64 ? 1 : 0x1p-896;
    if (source->infinity == 0x7c00) {
        fraction = 10;
        scale = 0x1p-1008;
    }
    double value = ((double)word * 0x1p-61 - 4) * scale;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (bits >> 63 ? key_sign(source) : 0) | (bits << 1 >> (53 - fraction));
}

/* Returns the bits of a key. Floats are finite. */
HOST_AND_DEVICE uint64_t key_at(const struct key_source *source, uint64_t index) {
    uint64_t word = scramble(index);
    switch (source->kind) {
    case KEYS_UNIFORM:
        break;
    case KEYS_EQUAL:
        word = scramble(0);
        break;
    case KEYS_FEW:
        word = scramble(word % FEW_KEYS);
        break;
    case KEYS_LOW_ENTROPY:
        word = UINT64_MAX;
        for (uint64_t i = 0; i < 4; i++)
            word &= scramble(4 * index + i);
        break;
    case KEYS_ZIPF: {
        /* Each octave of popularity is as likely, so the nth key comes up about as 1 / n. */
        uint64_t octave = UINT64_C(1) << (word >> 32) % ZIPF_OCTAVES;
        word = scramble(octave | (word & (octave - 1)));
        break;
    }
    case KEYS_SORTED:
        return key_in_order(source, index * source->step + (word >> 32) * (source->step >> 32));
    case KEYS_NORMAL:
        return normal_key(source, index);
    }
    uint64_t key = word >> (64 - source->bits);
    bool finite = !source->infinity || (key & source->infinity) != source->infinity;
    return finite ? key : key ^ key_sign(source) / 2;
}
