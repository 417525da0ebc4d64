/* A case's inputs as the model's sources. Each element follows from its index alone, so a check
 * needs no copy of them. Keys have no period, since a block that repeats would be easier
 * to sort. */
#pragma once

#include "tests/bench/cases/case.h"
#include "tests/model/source.h"

/* It points into itself, so it must not move, and to its case, which must outlive it. */
struct case_inputs {
    struct source sources[INPUTS];
    const struct bench_case *c;
    struct key_source keys;
    uint64_t x_count;
    uint32_t *offsets; /* has one more than `segments` elements, or is NULL */
    uint64_t segments;
};

void inputs_init(struct case_inputs *inputs, const struct bench_case *c);
void inputs_free(struct case_inputs *inputs);

/* Returns where a run starts in the input of `runs`, and which run holds an element. */
uint64_t inputs_run_start(const struct bench_case *c, uint64_t run);
uint64_t inputs_run_holding(const struct bench_case *c, uint64_t index);
