/* What the daemon measures of its work. */
#ifndef CORE_METERS_H
#define CORE_METERS_H

#include <stdint.h>

#include "proto/error.h"

/* Each doubling has 8 buckets, up to 2^42. The first 16 have one value each, from 1. */
#define TALLY_BUCKETS 320

struct tally {
    uint64_t count, sum;
    uint64_t buckets[TALLY_BUCKETS];
};

static inline void tally_add(struct tally *tally, uint64_t value) {
    uint64_t below = value ? value - 1 : 0, bucket = below;
    if (below >= 8) {
        unsigned shift = 60 - (unsigned)__builtin_clzll(below);
        bucket = 8 * shift + (below >> shift);
    }
    tally->buckets[bucket < TALLY_BUCKETS ? bucket : TALLY_BUCKETS - 1]++;
    tally->count++;
    tally->sum += value;
}

/* How many values were at most `edge`, which is a power of two. */
uint64_t tally_up_to(const struct tally *tally, uint64_t edge);
/* A value that this percentage of them did not pass, at most an eighth too high; 0 for none. */
uint64_t tally_percentile(const struct tally *tally, unsigned percent);

enum meter {
    METER_BATCH_JOBS,
    METER_QUEUE_NS,   /* from a job's arrival to its first submission */
    METER_LATENCY_NS, /* and to the end of its last */
    METER_COUNT
};

/* Starts as zeroes but for the two times. */
struct meters {
    struct tally totals[METER_COUNT];
    uint64_t errors[STATUS_COUNT]; /* requests and connections that were answered so */
    /* The totals as they were at two earlier times. */
    struct tally older[METER_COUNT], newer[METER_COUNT];
    uint64_t older_ms, newer_ms;
};

/* Called whenever there is work, this keeps the older totals between one and two minutes old. */
void meters_age(struct meters *meters, uint64_t now_ms);
/* What has been added since those. */
void meters_recent(const struct meters *meters, enum meter meter, struct tally *recent);

#endif
