/* Scratch placement lays out a job's scratch memory, so that arrays which are never needed at the
 * same time share bytes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A slot is one array in the scratch memory. */
struct scratch_slot {
    uint64_t size;
    uint32_t first, last; /* the steps that need it, both included */
    uint64_t offset;
};

/* placement_arrange() gives each slot an offset that is a multiple of `alignment`, and returns the
 * bytes that all the slots take. It reorders the pointers. */
uint64_t placement_arrange(struct scratch_slot **slots, size_t count, uint64_t alignment);
