/* One piece of work to time, and where its tensors lie in their buffers. */
#ifndef BENCH_CASES_H
#define BENCH_CASES_H

#include <stdint.h>

#include "keys.h"
#include "patterns.h"
#include "proto/dtype.h"

/* Those from WORK_SORT to WORK_HISTOGRAM take keys, and the later ones are selection. */
enum work {
    WORK_COPY,
    WORK_SCAN,
    WORK_SUM,
    WORK_MAX,
    WORK_ARGMAX,
    WORK_SOFTMAX,
    WORK_SORT_OFFSET,
    WORK_SORT,
    WORK_PAIRS,
    WORK_ARGSORT,
    WORK_TOPK,
    WORK_HISTOGRAM,
    WORK_COMPACT,
    WORK_RUNS,
    WORK_ADD,
    WORK_LT,
    WORK_GATHER,
    WORK_SEARCHSORTED
};

#define ALL_AXES (-1)
/* A histogram counts the lowest byte. */
#define HISTOGRAM_BITS "0:8"
#define HISTOGRAM_BINS 256
#define LT_SCALAR 0.5f

/* The least speeds that are wanted, as ratios; 0 for none. */
struct bars {
    double peer, limit;
    double uniform; /* to the same case on uniform keys */
};

struct bench_case {
    enum work work;
    vkm_dtype dtype;
    uint32_t ndim;
    uint64_t shape[VKM_MAX_DIMS];
    int axis;        /* ALL_AXES when the work takes the tensor as one line */
    uint64_t offset; /* of each tensor from an aligned address, in bytes, rounded up to elements */
    enum key_kind keys;
    uint64_t k;
    vkm_dtype segment_dtype; /* of the offsets; none if the case has no segments */
    struct pattern pattern;
    uint64_t keep;    /* compact: the percentage of the elements */
    uint64_t run;     /* runs: their mean length */
    uint64_t table;   /* gather and searchsorted: the length of x, or 0 for that of the shape */
    bool all_traffic; /* a reduction's output counts as traffic too */
    struct bars bars;
    bool neighbour; /* a variation of the nearest earlier case that is not one */
    bool random;    /* one of the random shapes */
};

/* A dense tensor in one of the buffers. One that a case does not have has no elements. */
struct region {
    vkm_dtype dtype;
    uint64_t offset, count;
};

/* `values` is the second input, such as the values of pairs. `payload` is what a sort gives beside
 * its keys. `out` is the room for a result whose length varies. */
struct regions {
    struct region x, values, out, payload, segments;
};

bool case_reduces(const struct bench_case *c);
bool case_takes_keys(const struct bench_case *c);
bool case_is_selection(const struct bench_case *c);
bool case_has_segments(const struct bench_case *c);
uint64_t case_count(const struct bench_case *c);
/* The elements in a line along the axis, in the input and the output, and the distance between two
 * of them. */
uint64_t case_length(const struct bench_case *c);
uint64_t case_out_length(const struct bench_case *c);
uint64_t case_stride(const struct bench_case *c);

struct key_source case_key_source(const struct bench_case *c);
struct regions case_regions(const struct bench_case *c);
/* The bytes from the start of each buffer to the end of the last tensor in it. */
uint64_t case_in_extent(const struct bench_case *c);
uint64_t case_out_extent(const struct bench_case *c);
uint64_t case_segments_extent(const struct bench_case *c);
/* The least traffic: each tensor once, without a reduction's output unless the case asks or has
 * segments. A result whose length varies counts at its mean length. */
uint64_t case_traffic(const struct bench_case *c);

#endif
