#include "segments.h"

#include <stdlib.h>

#include "regions.h"

static uint64_t offset_at(const void *offsets, uint64_t index) {
    return ((const uint32_t *)offsets)[index];
}

bool segments_fill(struct segments *segments, const struct bench_case *c, vkm_buffer *buffer,
                   struct error *error) {
    struct region region = case_regions(c).segments;
    free(segments->offsets);
    uint32_t *offsets = calloc(region.count, sizeof *offsets);
    *segments = (struct segments){offsets, region.count - 1};
    if (!offsets)
        return FAIL(error, VKM_NO_MEMORY, "the host is out of memory");
    for (uint64_t i = 0, count = case_count(c); i < segments->count; i++)
        offsets[i + 1] = (uint32_t)segment_end(c->pattern, count, i, offsets[i]);
    return region_fill(buffer, region, offset_at, offsets, error);
}

uint64_t segments_length(const struct segments *segments, uint64_t segment) {
    return segments->offsets[segment + 1] - segments->offsets[segment];
}

uint64_t segments_find(const struct segments *segments, uint64_t element) {
    uint64_t low = 0;
    for (uint64_t high = segments->count; high - low > 1;) {
        uint64_t middle = (low + high) / 2;
        *(segments->offsets[middle] <= element ? &low : &high) = middle;
    }
    return low;
}

uint64_t segments_longest(const struct segments *segments) {
    uint64_t longest = 0;
    for (uint64_t i = 1; i < segments->count; i++)
        if (segments_length(segments, i) > segments_length(segments, longest))
            longest = i;
    return longest;
}
