/* Latencies in buckets of under 1% of their value. It is plain data, to lie in shared memory. */
#ifndef LOAD_HISTOGRAM_H
#define LOAD_HISTOGRAM_H

#include <stdint.h>

#define HISTOGRAM_STEP_BITS 7 /* each doubling has 128 buckets */
#define HISTOGRAM_BUCKETS ((64 - HISTOGRAM_STEP_BITS) << HISTOGRAM_STEP_BITS)

/* Starts as zeroes. */
struct histogram {
    uint64_t count;
    int64_t longest;
    double total;
    uint64_t buckets[HISTOGRAM_BUCKETS];
};

/* Adds `count` latencies of `time`, which is not negative. */
void histogram_add(struct histogram *histogram, int64_t time, uint64_t count);
void histogram_merge(struct histogram *into, const struct histogram *from);
/* The latency that `share` of all are within; NaN when there are none. */
double histogram_quantile(const struct histogram *histogram, double share);

#endif
