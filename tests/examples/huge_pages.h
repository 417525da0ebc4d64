/* Allocation in huge pages, which speed up the CPU baselines' random access. */
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "client/examples/support.h"

/* allocate_huge() works as allocate() does, and asks for huge pages where the system has them. */
static inline void *allocate_huge(uint64_t count, size_t size) {
    char *memory = allocate(count, size);
    size_t skip = -(uintptr_t)memory % (size_t)sysconf(_SC_PAGESIZE);
    if (count * size > skip)
        madvise(memory + skip, count * size - skip, MADV_HUGEPAGE);
    return memory;
}
