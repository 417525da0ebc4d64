/* A histogram of latencies, whose buckets are narrower than 1% of their values. */
#pragma once

#include <stdint.h>

#define HISTOGRAM_STEP_BITS 7 /* each doubling has 128 buckets */
#define HISTOGRAM_BUCKETS ((64 - HISTOGRAM_STEP_BITS) << HISTOGRAM_STEP_BITS)

/* A histogram starts as zeroes. It has no pointers, so it can lie in shared memory. */
struct histogram {
    uint64_t count;
    int64_t longest;
    double total;
    uint64_t buckets[HISTOGRAM_BUCKETS];
};

/* histogram_add() records `count` latencies of `time`, which must not be negative. */
void histogram_add(struct histogram *histogram, int64_t time, uint64_t count);
void histogram_merge(struct histogram *into, const struct histogram *from);
/* histogram_quantile() returns the latency that `share` of all are within, or NaN if empty. */
double histogram_quantile(const struct histogram *histogram, double share);
