/* Hints that move cache lines between cores ahead of their use. None changes any byte, and a
 * processor that lacks one ignores it. */
#pragma once

#include <stddef.h>

#define CACHE_LINE ((size_t)64)

/* lines_fetch() starts to bring the bytes to this core, to be read. */
static inline void lines_fetch(const char *bytes, size_t size) {
    for (size_t offset = 0; offset < size; offset += CACHE_LINE)
        __builtin_prefetch(bytes + offset);
}

/* lines_claim() starts to take the bytes from other cores, to be written. */
static inline void lines_claim(const char *bytes, size_t size) {
    for (size_t offset = 0; offset < size; offset += CACHE_LINE) {
#ifdef __x86_64__
        /* The builtin gives a plain prefetch, unless the whole build assumes this instruction. */
        __asm__("prefetchw %0" : : "m"(bytes[offset]));
#else
        __builtin_prefetch(bytes + offset, 1);
#endif
    }
}

/* lines_demote() moves the bytes to the cache that all cores share, for another core to read. */
static inline void lines_demote(const char *bytes, size_t size) {
#ifdef __x86_64__
    for (size_t offset = 0; offset < size; offset += CACHE_LINE)
        __asm__ volatile("cldemote %0" : : "m"(bytes[offset]));
#else
    (void)bytes, (void)size;
#endif
}
