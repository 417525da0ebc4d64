#include "client/lib/regions.h"

#include <stdlib.h>
#include <sys/param.h>

void regions_init(struct regions *regions) {
    *regions = (struct regions){0};
    TAILQ_INIT(&regions->list);
}

void regions_add(struct regions *regions, struct chunk *chunk) {
    chunk->start = (struct region){.chunk = chunk};
    TAILQ_INSERT_TAIL(&regions->list, &chunk->start, entry);
    regions->latest = &chunk->start;
    regions->too_large = 0;
}

void chunk_free(struct chunk *chunk) {
    if (chunk)
        mapping_close(&chunk->mapping);
    free(chunk);
}

void regions_clear(struct regions *regions) {
    for (struct region *start = TAILQ_FIRST(&regions->list), *next = NULL; start; start = next) {
        next = TAILQ_NEXT(start, entry);
        chunk_free(start->chunk);
    }
    regions_init(regions);
}

static uint64_t gap_after(const struct region *region) {
    const struct region *next = TAILQ_NEXT(region, entry);
    uint64_t end =
        next && next->chunk == region->chunk ? next->offset : region->chunk->mapping.size;
    return end - (region->offset + region->size);
}

struct region *regions_reserve(struct regions *regions, uint64_t size) {
    size = roundup(size, REGION_ALIGNMENT);
    struct region *before = regions->latest;
    if (!before || (regions->too_large && size >= regions->too_large))
        return NULL;
    while (gap_after(before) < size) {
        before = TAILQ_NEXT(before, entry);
        if (!before)
            before = TAILQ_FIRST(&regions->list);
        if (before == regions->latest) {
            regions->too_large = size;
            return NULL;
        }
    }
    struct region *region = malloc(sizeof *region);
    if (!region)
        return NULL;
    *region = (struct region){
        .chunk = before->chunk, .offset = before->offset + before->size, .size = size};
    TAILQ_INSERT_AFTER(&regions->list, before, region, entry);
    regions->latest = region;
    return region;
}

void regions_release(struct regions *regions, struct region *region) {
    if (!region)
        return;
    struct region *before = TAILQ_PREV(region, region_list, entry);
    TAILQ_REMOVE(&regions->list, region, entry);
    if (regions->latest == region)
        regions->latest = before;
    if (gap_after(before) >= regions->too_large)
        regions->too_large = 0;
    free(region);
}
