/* The counters and histograms in which the daemon measures its work. */
#pragma once

#include <stdint.h>

#include "proto/error.h"

/* A histogram has 8 buckets for each doubling, up to 2^42. The first 16 buckets have one value
 * each, from 1. */
#define HISTOGRAM_BUCKETS 320

struct histogram {
    uint64_t count, sum;
    uint64_t buckets[HISTOGRAM_BUCKETS];
};

static inline void histogram_add(struct histogram *histogram, uint64_t value) {
    uint64_t below = value ? value - 1 : 0, bucket = below;
    if (below >= 8) {
        unsigned shift = 60 - (unsigned)__builtin_clzll(below);
        bucket = 8 * shift + (below >> shift);
    }
    histogram->buckets[bucket < HISTOGRAM_BUCKETS ? bucket : HISTOGRAM_BUCKETS - 1]++;
    histogram->count++;
    histogram->sum += value;
}

/* histogram_up_to() counts the values of at most `edge`, which is a power of two. */
uint64_t histogram_up_to(const struct histogram *histogram, uint64_t edge);
/* histogram_percentile() is never too low, and at most an eighth too high. It is 0 for no values.
 */
uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent);

enum measure {
    MEASURE_BATCH_JOBS,
    MEASURE_QUEUE_NS,   /* from a job's arrival to its first submission */
    MEASURE_LATENCY_NS, /* from its arrival to the end of its last submission */
    MEASURE_COUNT
};

/* The server owns the counters, which start as zeroes. */
struct counters {
    uint64_t clients;    /* open connections */
    uint64_t tasks;      /* requests that are accepted and not yet answered */
    uint64_t started_ms; /* by the loop's clock */
    uint64_t start_time; /* seconds since the epoch */
    struct histogram totals[MEASURE_COUNT];
    uint64_t errors[STATUS_COUNT]; /* refused requests and connections, by status */
    /* These are the totals as they were at two earlier times. */
    struct histogram older[MEASURE_COUNT], newer[MEASURE_COUNT];
    uint64_t older_ms, newer_ms;
};

void counters_start(struct counters *counters, uint64_t now_ms);
/* The loop calls counters_age() on each turn, which keeps the older totals between one and two
 * minutes old. */
void counters_age(struct counters *counters, uint64_t now_ms);
/* counters_recent() gives the values that have been added since the older totals. */
void counters_recent(const struct counters *counters, enum measure measure,
                     struct histogram *recent);
