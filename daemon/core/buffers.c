#include "daemon/core/buffers.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

#include "proto/bounds.h"

static int by_handle(const void *left, const void *right) {
    const struct buffer *a = left, *b = right;
    return (a->handle > b->handle) - (a->handle < b->handle);
}

static struct buffer *add(struct buffer_table *table, uint64_t handle, uint64_t size,
                          struct error *error) {
    if (table->count == PROTO_MAX_BUFFERS) {
        error_set(error, VKM_TOO_LARGE, "the connection is at its limit of %d buffers",
                  PROTO_MAX_BUFFERS);
        return NULL;
    }
    struct buffer *buffer = calloc(1, sizeof *buffer);
    if (buffer)
        buffer->handle = handle;
    if (!buffer || !tsearch(buffer, &table->tree, by_handle)) {
        free(buffer);
        error_set(error, VKM_NO_MEMORY, "no host memory for a buffer");
        return NULL;
    }
    table->count++;
    buffer->size = size;
    buffer->references = 1;
    return buffer;
}

struct buffer *buffers_add_shared(struct buffer_table *table, uint64_t handle, uint64_t size,
                                  struct mapping *mapping, struct error *error) {
    if (table->shared_count == PROTO_MAX_SHARED_BUFFERS) {
        error_set(error, VKM_TOO_LARGE, "the connection is at its limit of %d shared buffers",
                  PROTO_MAX_SHARED_BUFFERS);
        return NULL;
    }
    struct buffer *buffer = add(table, handle, size, error);
    if (buffer) {
        table->shared_count++;
        buffer->mapping = mapping;
        buffer->region.place.block = mapping->block;
    }
    return buffer;
}

struct buffer *buffers_add(struct buffer_table *table, uint64_t handle, struct memory *memory,
                           struct claim *claim, struct error *error) {
    struct buffer *buffer = add(table, handle, claim->size, error);
    if (!buffer)
        return NULL;
    buffer->memory = memory;
    buffer->region = claim->region;
    claim->region = (struct region){0};
    memory_keep(memory, &buffer->region);
    return buffer;
}

struct buffer *buffers_find(const struct buffer_table *table, uint64_t handle, uint64_t offset,
                            uint64_t size, struct error *error) {
    struct buffer **node = tfind(&(struct buffer){.handle = handle}, &table->tree, by_handle);
    if (!node) {
        error_set(error, VKM_BAD_HANDLE,
                  "buffer %" PRIu64 " was freed, or is not a handle of this connection", handle);
        return NULL;
    }
    struct buffer *buffer = *node;
    if (offset > buffer->size || size > buffer->size - offset) {
        error_set(error, VKM_BAD_ARGUMENT,
                  "%" PRIu64 " bytes at offset %" PRIu64
                  " reach past the end of the buffer, whose size is %" PRIu64,
                  size, offset, buffer->size);
        return NULL;
    }
    return buffer;
}

static void release(struct buffer *buffer) {
    if (--buffer->references)
        return;
    if (buffer->mapping)
        mapping_destroy(buffer->mapping);
    else
        memory_release(buffer->memory, &buffer->region);
    free(buffer);
}

static void disown(void *entry) {
    struct buffer *buffer = entry;
    if (!buffer->mapping)
        memory_unkeep(buffer->memory, &buffer->region);
    release(buffer);
}

bool buffers_remove(struct buffer_table *table, uint64_t handle, struct error *error) {
    struct buffer *buffer = buffers_find(table, handle, 0, 0, error);
    if (!buffer)
        return false;
    tdelete(buffer, &table->tree, by_handle);
    table->count--;
    table->shared_count -= buffer->mapping != NULL;
    disown(buffer);
    return true;
}

void buffers_remove_all(struct buffer_table *table) {
    tdestroy(table->tree, disown);
    *table = (struct buffer_table){0};
}

struct use buffer_use(struct buffer *buffer, uint64_t offset, uint64_t size, bool writes) {
    const struct gpu_place *place = &buffer->region.place;
    buffer->references++;
    return (struct use){.address = place->block->address + place->offset + offset,
                        .size = size,
                        .writes = writes,
                        .replaces = writes,
                        .buffer = buffer};
}

void buffer_end_use(const struct use *use) {
    release(use->buffer);
}
