#include "daemon/base/heap.h"

#include <malloc.h>

#define LITTLE_BYTES (1 << 20)
/* glibc raises its own thresholds as far as these, until a program first sets one. */
#define MAX_MMAP_THRESHOLD (32 << 20)
#define MAX_TRIM_THRESHOLD (64 << 20)

void heap_trim(void) {
    malloc_trim(0);
}

void heap_keep_little(void) {
    mallopt(M_MMAP_THRESHOLD, LITTLE_BYTES);
    mallopt(M_TRIM_THRESHOLD, LITTLE_BYTES);
}

void heap_keep_much(void) {
    mallopt(M_MMAP_THRESHOLD, MAX_MMAP_THRESHOLD);
    mallopt(M_TRIM_THRESHOLD, MAX_TRIM_THRESHOLD);
}
