/* Moments, in nanoseconds of the monotonic clock. */
#ifndef LIB_DEADLINE_H
#define LIB_DEADLINE_H

#include <stdint.h>
#include <time.h>

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)
#define NEVER INT64_MAX

static inline int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/* A negative time is for ever. */
static inline int64_t deadline_after(int ms) {
    return ms < 0 ? NEVER : now_ns() + ms * NS_PER_MS;
}

static inline struct timespec timespec_of(int64_t ns) {
    return (struct timespec){ns / NS_PER_SECOND, ns % NS_PER_SECOND};
}

#endif
