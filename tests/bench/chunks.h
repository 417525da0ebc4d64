/* Shares the making or checking of a large array among the host's cores. */
#ifndef BENCH_CHUNKS_H
#define BENCH_CHUNKS_H

#include <stdint.h>

#include "proto/error.h"

#define CHUNK_ELEMENTS (UINT64_C(1) << 18)
/* Two chunks of each of two outputs, of 8 bytes an element. */
#define CHUNK_SCRATCH_BYTES (CHUNK_ELEMENTS * 2 * 2 * 8)

struct chunk {
    uint64_t start, count;
    unsigned char *scratch; /* the calling thread's own */
};

typedef bool chunk_visitor(void *context, const struct chunk *chunk, struct error *error);

/* Visits `count` elements, in chunks and from several threads, until a visit fails. */
bool chunks_visit(uint64_t count, chunk_visitor *visit, void *context, struct error *error);

#endif
