/* What every layer uses: pointer checks, allocation, a public call's status, and deadlines. */
#pragma once

#include <time.h>
#include <vkmill.h>

#include "proto/error.h"

/* require() fails if the argument of that name is NULL. */
static inline bool require(const void *pointer, const char *name, struct error *error) {
    return pointer || BAD(error, "%s is NULL", name);
}

/* allocate() is calloc(), and allocate_unset() is malloc(), but both explain a failure. Use the
 * second for what every job needs, since glibc's calloc() skips the thread's cache. */
void *allocate(size_t count, size_t size, struct error *error);
void *allocate_unset(size_t size, struct error *error);

/* to_status() gives the status that a public call returns, and keeps a failure's message for
 * vkm_last_error(). */
vkm_status to_status(bool succeeded, const struct error *error);

/* A deadline is in nanoseconds of the monotonic clock. */
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)
#define NEVER INT64_MAX

static inline int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/* deadline_after() gives NEVER for a negative time. */
static inline int64_t deadline_after(int ms) {
    return ms < 0 ? NEVER : now_ns() + ms * NS_PER_MS;
}

static inline struct timespec timespec_of(int64_t ns) {
    return (struct timespec){ns / NS_PER_SECOND, ns % NS_PER_SECOND};
}
