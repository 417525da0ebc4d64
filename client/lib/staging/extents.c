#include "client/lib/staging/extents.h"

#include <stdlib.h>
#include <sys/param.h>

#include "proto/containers.h"

void extents_init(struct extents *extents) {
    *extents = (struct extents){0};
    TAILQ_INIT(&extents->list);
}

void extents_add_chunk(struct extents *extents, struct chunk *chunk) {
    chunk->allocator = extents;
    chunk->start = (struct extent){.chunk = chunk};
    TAILQ_INSERT_TAIL(&extents->list, &chunk->start, entry);
    extents->latest = &chunk->start;
    extents->too_large = 0;
}

void chunk_free(struct chunk *chunk) {
    if (chunk)
        mapping_close(&chunk->mapping);
    free(chunk);
}

void extents_clear(struct extents *extents) {
    TAILQ_EACH_SAFE(start, &extents->list, entry)
        chunk_free(start->chunk);
    extents_init(extents);
}

static uint64_t gap_after(const struct extent *extent) {
    const struct extent *next = TAILQ_NEXT(extent, entry);
    uint64_t end =
        next && next->chunk == extent->chunk ? next->offset : extent->chunk->mapping.size;
    return end - (extent->offset + extent->size);
}

struct extent *extents_reserve(struct extents *extents, uint64_t size) {
    size = roundup(size, EXTENT_ALIGNMENT);
    struct extent *before = extents->latest;
    if (!before || (extents->too_large && size >= extents->too_large))
        return NULL;
    while (gap_after(before) < size) {
        before = TAILQ_NEXT(before, entry);
        if (!before)
            before = TAILQ_FIRST(&extents->list);
        if (before == extents->latest) {
            extents->too_large = size;
            return NULL;
        }
    }
    struct extent *extent = malloc(sizeof *extent);
    if (!extent)
        return NULL;
    *extent = (struct extent){
        .chunk = before->chunk, .offset = before->offset + before->size, .size = size};
    TAILQ_INSERT_AFTER(&extents->list, before, extent, entry);
    extents->latest = extent;
    return extent;
}

void extent_release(struct extent *extent) {
    struct extents *extents = extent->chunk->allocator;
    struct extent *before = TAILQ_PREV(extent, extent_list, entry);
    TAILQ_REMOVE(&extents->list, extent, entry);
    if (extents->latest == extent)
        extents->latest = before;
    if (gap_after(before) >= extents->too_large)
        extents->too_large = 0;
    free(extent);
}
