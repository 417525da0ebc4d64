/* What every layer uses: pointer checks, allocation, a public call's status, and deadlines. */
#pragma once

#include <vkmill.h>

#include "proto/clock.h"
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
#define NEVER INT64_MAX

/* deadline_after() gives NEVER for a negative time. */
static inline int64_t deadline_after(int ms) {
    return ms < 0 ? NEVER : now_ns() + ms * NS_PER_MS;
}
