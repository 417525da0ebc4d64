/* One case to time: what its name says, the model's op for it, and where its tensors lie. */
#pragma once

#include "tests/bench/keys.h"
#include "tests/bench/patterns.h"
#include "tests/model/op.h"

/* An operation with some of its options fixed. A case's name starts with one. Those before
 * WORK_SORT have a periodic input, and those from WORK_COMPACT on are called selection. */
enum workload {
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
    WORK_SEARCHSORTED,
    WORKLOADS
};

/* The least speeds that are wanted, each as a ratio to another speed, or 0 for no target. */
struct targets {
    double peer;    /* to CUB or PyTorch */
    double limit;   /* to the memory's bandwidth */
    double uniform; /* to the same case on uniform keys */
};

struct bench_case {
    enum workload work;
    vkm_dtype dtype;
    struct shape shape;
    int axis;        /* may be ALL_AXES */
    uint64_t offset; /* of each tensor from an aligned address, in bytes, rounded up to elements */
    enum key_kind keys;
    uint64_t k;
    vkm_dtype segment_dtype; /* of the offsets, or VKM_NO_DTYPE if the case has no segments */
    struct pattern pattern;
    uint64_t keep;    /* compact: the percentage of the elements that it keeps */
    uint64_t run;     /* runs: the mean length of a run */
    uint64_t table;   /* gather and searchsorted: the length of x, or 0 for that of the shape */
    bool all_traffic; /* a reduction's output counts as traffic too */
    struct targets targets;
    bool neighbour; /* it is a variation of the nearest earlier case that is not a neighbour */
    bool random;    /* it is one of the random cases */
};

/* The buffers that all cases share. The first two each hold up to two tensors. */
struct buffers {
    vkm_buffer *input, *output, *offsets;
};

/* A case's dense tensors. One that the case lacks has no type. */
struct case_tensors {
    vkm_tensor inputs[INPUTS], outputs[OUTPUTS];
};

/* How many bytes of each buffer a case needs. */
struct extents {
    uint64_t input, output, offsets;
};

const char *workload_name(enum workload work);

bool case_is_periodic(const struct bench_case *c);
bool case_reduces(const struct bench_case *c);
bool case_takes_keys(const struct bench_case *c);
bool case_is_selection(const struct bench_case *c);
bool case_has_segments(const struct bench_case *c);
uint64_t case_count(const struct bench_case *c);
/* Returns the lines along the case's axis. */
struct lines case_lines(const struct bench_case *c);

struct op case_op(const struct bench_case *c);
struct case_tensors case_tensors(const struct bench_case *c, struct buffers buffers);
struct extents case_extents(const struct bench_case *c);
/* Returns the least traffic in bytes: each tensor once, but a reduction's output only if the case
 * asks or has segments. A result whose length varies counts at its mean length. */
uint64_t case_traffic(const struct bench_case *c);
