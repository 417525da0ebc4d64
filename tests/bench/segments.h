/* A case's segments: on the host for the checks, and in a buffer of their own. */
#ifndef BENCH_SEGMENTS_H
#define BENCH_SEGMENTS_H

#include <vkmill.h>

#include "cases.h"
#include "proto/error.h"

/* Start from zeroes, and free() the offsets. */
struct segments {
    uint32_t *offsets; /* one more than `count` */
    uint64_t count;
};

bool segments_fill(struct segments *segments, const struct bench_case *c, vkm_buffer *buffer,
                   struct error *error);

uint64_t segments_length(const struct segments *segments, uint64_t segment);
/* The segment that holds an element. */
uint64_t segments_find(const struct segments *segments, uint64_t element);
uint64_t segments_longest(const struct segments *segments);

#endif
