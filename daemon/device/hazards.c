#include "daemon/device/hazards.h"

#include <string.h>
#include <sys/param.h>

/* True if the access lies in the gap after the latest one, as the next extent of staging does. */
static inline bool follows_latest(const struct hazards *hazards, const struct access *access) {
    const uint32_t next = hazards->after_latest;
    return (next == 0 || hazards->spans[next - 1].end <= access->address) &&
           (next == hazards->count || access->address + access->size <= hazards->spans[next].start);
}

/* The access overlaps the spans from *first up to, but not including, the result of find(). */
static uint32_t find(const struct hazards *hazards, const struct access *access, uint32_t *first) {
    /* This binary search has no branch on the data, which would be mispredicted half the time. */
    uint32_t low = 0;
    for (uint32_t length = hazards->count; length; length /= 2) {
        uint32_t upper = low + length - length / 2;
        low = hazards->spans[low + length / 2].end <= access->address ? upper : low;
    }
    *first = low;
    while (access->size && low < hazards->count &&
           hazards->spans[low].start < access->address + access->size)
        low++;
    return low;
}

static inline void add_access(struct hazards *hazards, const struct access *access,
                              uint32_t end_level) {
    uint32_t first = hazards->after_latest;
    uint32_t last = follows_latest(hazards, access) ? first : find(hazards, access, &first);
    if (first == last && hazards->count == HAZARD_SPANS) {
        first = MIN(first, HAZARD_SPANS - 1);
        last = first + 1;
    }
    struct span joined = {access->address, access->address + access->size,
                          access->writes ? end_level : 0, end_level};
    for (const struct span *span = hazards->spans + first; span < hazards->spans + last; span++) {
        joined.start = MIN(joined.start, span->start);
        joined.end = MAX(joined.end, span->end);
        joined.first_level_to_read = MAX(joined.first_level_to_read, span->first_level_to_read);
        joined.first_level_to_write = MAX(joined.first_level_to_write, span->first_level_to_write);
    }
    if (last < hazards->count)
        memmove(hazards->spans + first + 1, hazards->spans + last,
                (hazards->count - last) * sizeof *hazards->spans);
    hazards->spans[first] = joined;
    hazards->count = hazards->count + 1 - (last - first);
    hazards->after_latest = first + 1;
}

uint32_t hazards_level(const struct hazards *hazards, const struct access *accesses,
                       uint32_t count) {
    uint32_t level = 0;
    for (const struct access *access = accesses; access < accesses + count; access++) {
        if (follows_latest(hazards, access))
            continue;
        for (uint32_t i, last = find(hazards, access, &i); i < last; i++) {
            const struct span *span = &hazards->spans[i];
            level =
                MAX(level, access->writes ? span->first_level_to_write : span->first_level_to_read);
        }
    }
    return level;
}

void hazards_add(struct hazards *hazards, const struct access *accesses, uint32_t count,
                 uint32_t end_level) {
    for (const struct access *access = accesses; access < accesses + count; access++) {
        if (access->size)
            add_access(hazards, access, end_level);
    }
}
