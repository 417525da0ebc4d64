/* Which bytes one client's jobs touch in the batch being formed, and so what each must wait for. */
#ifndef CORE_HAZARDS_H
#define CORE_HAZARDS_H

#include <stdbool.h>
#include <stdint.h>

/* A job's hold on a range of a buffer. */
struct use {
    uint64_t address, size; /* on the device */
    bool writes;
    bool replaces; /* it writes every byte */
    struct buffer *buffer;
};

static inline bool uses_conflict(const struct use *a, const struct use *b) {
    return (a->writes || b->writes) && a->address < b->address + b->size &&
           b->address < a->address + a->size;
}

struct span {
    uint64_t start, end;
    uint32_t read_level;  /* the first at which its last write is over */
    uint32_t write_level; /* the first at which every use is over */
};

/* An input and an output for each job that a client may have in flight. */
#define HAZARD_SPANS 512

/* Disjoint and in order. Spans that overlap, or are too many, are joined, which may make a job wait
 * needlessly and never the opposite. A `count` of 0 empties it. */
struct hazards {
    uint32_t count;
    struct span spans[HAZARD_SPANS];
};

/* The first level at which a job may start. */
uint32_t hazards_level(const struct hazards *hazards, const struct use *uses, uint32_t count);
/* Adds a job that is over at `end_level`. */
void hazards_add(struct hazards *hazards, const struct use *uses, uint32_t count,
                 uint32_t end_level);

#endif
