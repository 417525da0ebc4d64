/* What the fuzz targets share: libFuzzer's entry, checks, and ways to draw choices. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/bounds.h"
#include "proto/containers.h"
#include "proto/dtype.h"
#include "proto/layout.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Unlike assert(), REQUIRE() stays in every kind of build. */
#define REQUIRE(condition) ((condition) ? (void)0 : broken(__FILE__, __LINE__, #condition))

static inline _Noreturn void broken(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

/* A source is the unread part of an input. */
struct source {
    const uint8_t *at;
    size_t left;
};

/* This reads a little-endian number. Past the end of the input, it reads zeroes. */
static inline uint64_t take(struct source *source, unsigned bytes) {
    uint64_t value = 0;
    for (unsigned i = 0; i < bytes && source->left; i++, source->left--)
        value |= (uint64_t)*source->at++ << 8 * i;
    return value;
}

struct dice {
    unsigned short state[3];
};

static inline struct dice dice_from(uint64_t seed) {
    return (struct dice){{(uint16_t)seed, (uint16_t)(seed >> 16), (uint16_t)(seed >> 32)}};
}

static inline uint64_t below(struct dice *dice, uint64_t bound) {
    return (uint64_t)(erand48(dice->state) * (double)bound);
}

/* The error must have started as zeroes. */
static inline void require_explained(const struct error *error) {
    REQUIRE(error->status != VKM_OK && error->status != VKM_FAILED);
    REQUIRE(error->message[0] && memchr(error->message, '\0', sizeof error->message));
}

/* This works the layout's count and span out again, in arithmetic that does not wrap. */
static inline void require_resolved(const struct layout *layout) {
    REQUIRE(dtype_size(layout->dtype) && layout->ndim <= VKM_MAX_DIMS);
    uint64_t lanes = layout->pack_lanes ? layout->pack_lanes : 1;
    long double elements = 1, reach = lanes;
    for (uint32_t axis = 0; axis < layout->ndim; axis++) {
        uint64_t last = layout->shape[axis] - 1;
        elements *= layout->shape[axis];
        last /= axis == layout->pack_axis ? lanes : 1;
        reach += (long double)last * layout->strides[axis];
    }
    REQUIRE(layout->elements == elements && layout->elements <= PROTO_MAX_ELEMENTS);
    REQUIRE(layout->span == (layout->elements ? reach * dtype_size(layout->dtype) : 0));
    REQUIRE(layout->span <= PROTO_MAX_SPAN_BYTES);
    REQUIRE(!layout->dense || layout->span == layout->elements * dtype_size(layout->dtype));
}
