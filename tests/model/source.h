/* The elements of an input, as a check reads them. */
#pragma once

#include "tests/model/number.h"

/* Returns the bits of an element, and zeroes above them. Several threads may call it at once. */
typedef uint64_t element_generator(const void *context, uint64_t index);

/* A source reads a dense array in C order, or else computes each element from its index, so that
 * a large input needs no copy on the host. It owns nothing. */
struct source {
    vkm_dtype dtype;
    element_generator *generate; /* NULL if `data` is the array */
    const void *data;            /* the array, or the generator's context */
    uint64_t offset;             /* is added to each index */
};

static inline struct source array_source(vkm_dtype type, const void *elements) {
    return (struct source){.dtype = type, .data = elements};
}

static inline struct source generated_source(vkm_dtype type, element_generator *generate,
                                             const void *context) {
    return (struct source){.dtype = type, .generate = generate, .data = context};
}

static inline uint64_t source_bits(const struct source *source, uint64_t index) {
    return source->generate ? source->generate(source->data, source->offset + index)
                            : load_bits(source->dtype, source->data, source->offset + index);
}

static inline real source_value(const struct source *source, uint64_t index) {
    return decode(source->dtype, source_bits(source, index));
}

/* Returns which of `count` segments holds an element, given their `count` + 1 offsets. */
static inline uint64_t segment_holding(const struct source *offsets, uint64_t count,
                                       uint64_t element) {
    uint64_t low = 0;
    for (uint64_t high = count; high - low > 1;) {
        uint64_t middle = (low + high) / 2;
        *(source_bits(offsets, middle) <= element ? &low : &high) = middle;
    }
    return low;
}
