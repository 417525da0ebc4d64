/* Laying out a job's scratch, so that things which are never needed together share bytes. */
#ifndef CORE_PLACEMENT_H
#define CORE_PLACEMENT_H

#include <stddef.h>
#include <stdint.h>

struct slot {
    uint64_t size;
    uint32_t first, last; /* the steps that need it, both included */
    uint64_t offset;
};

/* Gives each slot an offset that is a multiple of `alignment`, and returns the bytes that all of
 * them take. It reorders the pointers. */
uint64_t placement_arrange(struct slot **slots, size_t count, uint64_t alignment);

#endif
