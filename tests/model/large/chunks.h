/* Fills and reads a large tensor in a buffer, a chunk at a time and on several of the host's
 * cores. Every tensor here is dense. */
#pragma once

#include "proto/error.h"
#include "tests/model/shape.h"
#include "tests/model/source.h"

#define CHUNK_ELEMENTS (UINT64_C(1) << 18)
/* The scratch holds two chunks of each of two outputs, at 8 bytes an element. */
#define CHUNK_SCRATCH_BYTES (CHUNK_ELEMENTS * 2 * 2 * 8)

struct chunk {
    uint64_t start, count;
    unsigned char *scratch; /* belongs to the calling thread */
};

typedef bool chunk_visitor(void *context, const struct chunk *chunk, struct error *error);

/* Calls `visit`, from several threads, on each chunk of `count` elements until a call fails. */
bool chunks_visit(uint64_t count, chunk_visitor *visit, void *context, struct error *error);

/* Writes every element of the tensor from `source`. A tensor that has no type is left alone. */
bool tensor_fill(const vkm_tensor *tensor, const struct source *source, struct error *error);
/* Reads `count` elements of the tensor, from `start` on. */
bool tensor_read(const vkm_tensor *tensor, uint64_t start, uint64_t count, void *to,
                 struct error *error);

/* True if a call of libvkmill succeeded. Otherwise `error` keeps the message, which the library's
 * next call would replace. */
static inline bool succeeded(vkm_status status, struct error *error) {
    return status == VKM_OK || FAIL(error, status, "%s", vkm_last_error());
}
