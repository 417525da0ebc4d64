#include "client/load/histogram.h"

#include <math.h>
#include <sys/param.h>

#define STEPS (1U << HISTOGRAM_STEP_BITS)

void histogram_add(struct histogram *histogram, int64_t time, uint64_t count) {
    /* Dropping this many low bits leaves the leading 1 and the step within its doubling. */
    unsigned shift = 63 - HISTOGRAM_STEP_BITS - __builtin_clzll((uint64_t)time | STEPS);
    histogram->buckets[shift * STEPS + (time >> shift)] += count;
    histogram->count += count;
    histogram->total += (double)time * (double)count;
    histogram->longest = MAX(histogram->longest, time);
}

void histogram_merge(struct histogram *into, const struct histogram *from) {
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++)
        into->buckets[i] += from->buckets[i];
    into->count += from->count;
    into->total += from->total;
    into->longest = MAX(into->longest, from->longest);
}

static double bucket_middle(unsigned bucket) {
    unsigned shift = bucket < STEPS ? 0 : bucket / STEPS - 1;
    return ldexp(bucket - shift * STEPS + 0.5, (int)shift);
}

double histogram_quantile(const struct histogram *histogram, double share) {
    uint64_t seen = 0;
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++) {
        seen += histogram->buckets[i];
        if (seen > 0 && (double)seen >= share * (double)histogram->count)
            return fmin(bucket_middle(i), (double)histogram->longest);
    }
    return NAN;
}
