/* A growable array of bytes. A zeroed block is empty, and its owner frees `bytes`. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "proto/error.h"

struct block {
    char *bytes;
    size_t size;
    size_t capacity;
};

/* block_reserve() makes capacity for `more` bytes after the first `size`, at least doubling the
 * block. */
static inline bool block_reserve(struct block *block, size_t more, struct error *error) {
    if (block->bytes && block->capacity - block->size >= more)
        return true;
    size_t capacity = block->size + (more > block->size ? more : block->size);
    char *bytes = capacity >= block->size ? realloc(block->bytes, capacity ? capacity : 1) : NULL;
    if (!bytes)
        return FAIL(error, VKM_NO_MEMORY, "no memory for %zu bytes", capacity);
    block->bytes = bytes;
    block->capacity = capacity;
    return true;
}

static inline bool block_append(struct block *block, const void *bytes, size_t size,
                                struct error *error) {
    if (!block_reserve(block, size, error))
        return false;
    memcpy(block->bytes + block->size, bytes, size);
    block->size += size;
    return true;
}
