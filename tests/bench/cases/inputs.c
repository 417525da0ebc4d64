#include "tests/bench/cases/inputs.h"

#include <stdlib.h>

#include "tests/bench/cases/periodic.h"

/* This keeps the second input's random bits apart from those of x. */
#define SECOND_SEED (UINT64_C(3) << 40)

/* Each stretch of `run` elements has the start of one run, at a random place. */
uint64_t inputs_run_start(const struct bench_case *c, uint64_t run) {
    return run ? run * c->run + scramble(SECOND_SEED + run) % c->run : 0;
}

uint64_t inputs_run_holding(const struct bench_case *c, uint64_t index) {
    return index / c->run - (index < inputs_run_start(c, index / c->run));
}

/* ---- The generators, whose context is a `struct case_inputs` ---- */

/* This gives what periodic_fill() writes, and so leaves the peak out. */
static uint64_t periodic_element(const void *context, uint64_t index) {
    const struct bench_case *c = ((const struct case_inputs *)context)->c;
    return periodic_bits(c->dtype,
                         periodic_level(c->dtype, c->offset / type_size(c->dtype) + index));
}

static uint64_t key(const void *context, uint64_t index) {
    return key_at(&((const struct case_inputs *)context)->keys, index);
}

static uint64_t own_index(const void *context, uint64_t index) {
    (void)context;
    return index;
}

static uint64_t mask(const void *context, uint64_t index) {
    return mask_keeps(((const struct case_inputs *)context)->c->keep, index);
}

static uint64_t run_number(const void *context, uint64_t index) {
    return inputs_run_holding(((const struct case_inputs *)context)->c, index);
}

/* The operands are whole f32 numbers of either sign, whose sums are exact. */
static uint64_t first_operand(const void *context, uint64_t index) {
    (void)context;
    float value = (float)(scramble(index) >> 41) - 0x1p22f;
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static uint64_t second_operand(const void *context, uint64_t index) {
    return first_operand(context, SECOND_SEED + index);
}

static uint64_t index_into_x(const void *context, uint64_t index) {
    return scramble(SECOND_SEED + index) % ((const struct case_inputs *)context)->x_count;
}

static uint64_t query(const void *context, uint64_t index) {
    (void)context;
    return scramble(SECOND_SEED + index) >> 32;
}

/* The generators of x and of the second input, for each workload that is not periodic. */
static element_generator *const generators[WORKLOADS][2] = {
    [WORK_SORT] = {key},
    [WORK_PAIRS] = {key, own_index},
    [WORK_ARGSORT] = {key},
    [WORK_TOPK] = {key},
    [WORK_HISTOGRAM] = {key},
    [WORK_COMPACT] = {key, mask},
    [WORK_RUNS] = {run_number},
    [WORK_ADD] = {first_operand, second_operand},
    [WORK_LT] = {first_operand},
    [WORK_GATHER] = {key, index_into_x},
    [WORK_SEARCHSORTED] = {key, query},
};

static struct key_source key_source(const struct bench_case *c, uint64_t count) {
    bool floats = is_float(c->dtype);
    return (struct key_source){.kind = c->work == WORK_SEARCHSORTED ? KEYS_SORTED : c->keys,
                               .bits = type_bits(c->dtype),
                               .is_signed = !floats && is_signed(c->dtype),
                               .infinity = floats ? infinity_bits(c->dtype) : 0,
                               .step = UINT64_MAX / count};
}

void inputs_init(struct case_inputs *inputs, const struct bench_case *c) {
    struct op op = case_op(c);
    uint64_t count = shape_count(&op.shape);
    *inputs = (struct case_inputs){.c = c, .keys = key_source(c, count), .x_count = count};
    inputs->sources[INPUT_X] = generated_source(
        op.dtype, case_is_periodic(c) ? periodic_element : generators[c->work][0], inputs);
    inputs->sources[INPUT_SECOND] =
        generated_source(op.second.dtype, generators[c->work][1], inputs);
    if (!case_has_segments(c))
        return;
    inputs->segments = op.segments.shape.dims[0] - 1;
    uint32_t *offsets = inputs->offsets = allocate(inputs->segments + 1, sizeof *offsets);
    for (uint64_t i = 0; i < inputs->segments; i++)
        offsets[i + 1] = (uint32_t)segment_end(c->pattern, count, i, offsets[i]);
    inputs->sources[INPUT_SEGMENTS] = array_source(VKM_U32, offsets);
}

void inputs_free(struct case_inputs *inputs) {
    free(inputs->offsets);
    inputs->offsets = NULL;
}
