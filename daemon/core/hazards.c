#include "daemon/core/hazards.h"

#include <string.h>
#include <sys/param.h>

/* The spans that a use overlaps are those from *first up to the result. */
static uint32_t find(const struct hazards *hazards, const struct use *use, uint32_t *first) {
    /* A search with no branch on the data, which would be mispredicted half the time. */
    uint32_t low = 0;
    for (uint32_t length = hazards->count; length; length /= 2) {
        uint32_t past = low + length - length / 2;
        low = hazards->spans[low + length / 2].end <= use->address ? past : low;
    }
    *first = low;
    while (use->size && low < hazards->count &&
           hazards->spans[low].start < use->address + use->size)
        low++;
    return low;
}

static void note(struct hazards *hazards, const struct use *use, uint32_t end_level) {
    uint32_t first, last = find(hazards, use, &first);
    if (first == last && hazards->count == HAZARD_SPANS) {
        first = MIN(first, HAZARD_SPANS - 1);
        last = first + 1;
    }
    struct span joined = {use->address, use->address + use->size, use->writes ? end_level : 0,
                          end_level};
    for (const struct span *span = hazards->spans + first; span < hazards->spans + last; span++) {
        joined.start = MIN(joined.start, span->start);
        joined.end = MAX(joined.end, span->end);
        joined.read_level = MAX(joined.read_level, span->read_level);
        joined.write_level = MAX(joined.write_level, span->write_level);
    }
    memmove(hazards->spans + first + 1, hazards->spans + last,
            (hazards->count - last) * sizeof *hazards->spans);
    hazards->spans[first] = joined;
    hazards->count = hazards->count + 1 - (last - first);
}

uint32_t hazards_level(const struct hazards *hazards, const struct use *uses, uint32_t count) {
    uint32_t level = 0;
    for (const struct use *use = uses; use < uses + count; use++) {
        for (uint32_t i, last = find(hazards, use, &i); i < last; i++) {
            const struct span *span = &hazards->spans[i];
            level = MAX(level, use->writes ? span->write_level : span->read_level);
        }
    }
    return level;
}

void hazards_add(struct hazards *hazards, const struct use *uses, uint32_t count,
                 uint32_t end_level) {
    for (const struct use *use = uses; use < uses + count; use++) {
        if (use->size)
            note(hazards, use, end_level);
    }
}
