/* The host's side of the checksum that shaders/polling/args.h defines. Any thread may use it. */
#pragma once

#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>

#include "proto/cache_lines.h"
#include "proto/error.h"
#include "shaders/polling/args.h"

/* The keys never change once they are drawn. The device has a copy of this struct. */
struct checksum_keys {
    alignas(CACHE_LINE) uint32_t for_data[MAX_JOB_BYTES / sizeof(uint32_t)];
    uint32_t for_seal[VECTOR_BYTES / sizeof(uint32_t)];
};

/* A checksum covers the first `size` bytes of a job or a result. It starts as zeroes. */
struct checksum {
    uint32_t low, high;
    uint32_t size; /* a multiple of CACHE_LINE */
};

struct seal {
    alignas(VECTOR_BYTES) uint32_t sequence;
    uint32_t tag, low, high;
};

bool checksum_draw_keys(struct checksum_keys *keys, struct error *error);

/* checksum_append() copies bytes to the end of the data at `start`, pads them with zeroes to whole
 * cache lines, and adds them to the checksum. */
void checksum_append(const struct checksum_keys *keys, struct checksum *checksum, char *start,
                     const void *from, size_t size);
/* checksum_of() returns the checksum of whole cache lines. */
struct checksum checksum_of(const struct checksum_keys *keys, const char *start, uint32_t size);
struct seal checksum_seal(const struct checksum_keys *keys, struct checksum checksum,
                          uint32_t sequence, uint32_t tag, uint32_t launch);
