#ifndef TESTS_EXAMPLES_HUGE_PAGES_H
#define TESTS_EXAMPLES_HUGE_PAGES_H

#include <sys/mman.h>
#include <unistd.h>

#include "client/examples/support/files.h"

/* As allocate(), in huge pages where the system has them: random access gains much from those. */
static inline void *allocate_huge(uint64_t count, size_t size) {
    char *memory = allocate(count, size);
    size_t skip = -(uintptr_t)memory % (size_t)sysconf(_SC_PAGESIZE);
    if (count * size > skip)
        madvise(memory + skip, count * size - skip, MADV_HUGEPAGE);
    return memory;
}

#endif
