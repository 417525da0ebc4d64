/* One piece of work to time, and its text form: OPERATION:DTYPE:SHAPE[:axis=N][:offset=BYTES]. */
#ifndef BENCH_CASES_H
#define BENCH_CASES_H

#include <stdint.h>

#include "proto/dtype.h"
#include "proto/error.h"

enum work { WORK_COPY, WORK_SCAN, WORK_SUM, WORK_ARGMAX, WORK_SOFTMAX, WORK_SORT_OFFSET };
extern const char *const work_names[];

#define ALL_AXES (-1)
#define CASE_NAME_SIZE 256

struct bench_case {
    enum work work;
    vkm_dtype dtype;
    uint32_t ndim;
    uint64_t shape[VKM_MAX_DIMS];
    int axis;         /* ALL_AXES when the work takes the tensor as one line */
    uint64_t offset;  /* of the input and the output in their buffers, in bytes */
    double first_bar; /* the least speed that is wanted, as a ratio to the peer's; 0 for none */
    bool neighbour;   /* a variation of the nearest earlier case that is not one */
};

bool case_parse(const char *text, struct bench_case *parsed, struct error *error);
void case_name(const struct bench_case *c, char name[CASE_NAME_SIZE]);

bool case_reduces(const struct bench_case *c);
uint64_t case_count(const struct bench_case *c);
/* The elements in a line along the axis, and the distance between two of them. */
uint64_t case_length(const struct bench_case *c);
uint64_t case_stride(const struct bench_case *c);

vkm_dtype case_out_dtype(const struct bench_case *c);
uint64_t case_out_count(const struct bench_case *c);
/* The case's offset, rounded up to a whole element of the output. */
uint64_t case_out_offset(const struct bench_case *c);

/* The bytes from the start of each buffer to the end of the tensor in it. */
uint64_t case_in_extent(const struct bench_case *c);
uint64_t case_out_extent(const struct bench_case *c);
/* The least traffic: one read, and one write unless the work is a reduction. */
uint64_t case_traffic(const struct bench_case *c);

#endif
