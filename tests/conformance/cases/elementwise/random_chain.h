/* A random chain of elementwise steps over arrays of any type and layout, for fusion.c. */
#pragma once

#include "tests/conformance/fixtures/fixture.h"

enum { MAX_CHAIN_STEPS = 64, MAX_CHAIN_VALUES = 4 * MAX_CHAIN_STEPS };

/* An input of the chain, or the result of one of its steps. */
struct chain_value {
    struct operand operand;
    struct array array; /* has no bytes if the value is an intermediate */
    vkm_tensor tensor;  /* Its address tells libvkmill which step's result an input is. */
    bool is_result, is_read;
};

struct chain_step {
    struct op op;
    struct chain_value *reads[INPUTS], *writes;
    vkm_tensor views[INPUTS]; /* how an input is read, if this has VKM_TENSOR_VIEW */
    struct op_step step;
};

/* What a chain is made of. */
struct chain_recipe {
    const char *title;
    unsigned steps;      /* about how many come before the last */
    bool views;          /* some results are read transposed, sliced, reshaped or broadcast */
    bool overwrites;     /* some steps write over an input that others read */
    enum op_kind ending; /* MAP, REDUCE, SCAN or COMPACT */
};

/* A chain belongs to one case's thread. It points into itself, so it must not move. */
struct random_chain {
    struct chain_value values[MAX_CHAIN_VALUES];
    struct chain_step steps[MAX_CHAIN_STEPS];
    size_t value_count, step_count;
};

/* Makes a chain whose first step is the spec's, with all of its arrays. The same spec and recipe
 * always give the same chain. Start from zeroes, and free the chain even if this fails. */
bool random_chain_create(struct run *run, struct random_chain *chain, const struct spec *spec,
                         const struct chain_recipe *recipe);
void random_chain_free(struct random_chain *chain);
