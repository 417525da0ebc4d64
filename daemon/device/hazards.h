/* Hazards record which bytes one client's jobs read and write in the batch that is being formed.
 * From them follows the level at which the client's next job may start. */
#pragma once

#include "daemon/memory/buffers.h"

struct span {
    uint64_t start, end;
    uint32_t first_level_to_read;  /* the first level after the last write */
    uint32_t first_level_to_write; /* the first level after every access */
};

/* The spans suffice for an input and an output of each job that a client may have in flight. */
#define HAZARD_SPANS 512

/* The spans are disjoint and sorted. Spans that overlap, or are too many, are joined: that may make
 * a job wait needlessly, but never lets one start early. */
struct hazards {
    uint32_t count;
    uint32_t after_latest; /* the index after the span that was last added to */
    struct span spans[HAZARD_SPANS];
};

static inline void hazards_clear(struct hazards *hazards) {
    hazards->count = hazards->after_latest = 0;
}

/* hazards_level() returns the first level at which a job with these accesses may start. */
uint32_t hazards_level(const struct hazards *hazards, const struct access *accesses,
                       uint32_t count);
/* hazards_add() records the accesses of a job that has ended by `end_level`. */
void hazards_add(struct hazards *hazards, const struct access *accesses, uint32_t count,
                 uint32_t end_level);
