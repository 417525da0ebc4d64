/* Huge jobs that are a small one over and over. The small one is checked against the reference, and
 * every element of the huge result against that. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tests/conformance/cases/cases.h"

enum {
    PERIOD = 30011, /* a prime, so that no tile or wrapped index falls in step with it */
    PERIOD_SEGMENTS = 211,
    ROWS_AT_ONCE = 128,
};

struct repeats {
    struct fixture period;
    uint64_t rows;
    vkm_tensor inputs[INPUTS], outputs[OUTPUTS];
};

static bool create_rows(struct run *run, vkm_tensor *tensor, vkm_dtype type, uint64_t length) {
    *tensor = vkm_vector(type, NULL, length);
    return succeeds(run, vkm_buffer_alloc(run->client, length * type_size(type), &tensor->buffer));
}

static bool repeat_input(struct run *run, struct repeats *huge, enum input input) {
    vkm_dtype type = huge->period.inputs[input].tensor.dtype;
    if (!type)
        return true;
    vkm_tensor repeated = vkm_matrix(type, huge->period.given[input], huge->rows, PERIOD);
    vkm_tensor whole = vkm_matrix(type, NULL, huge->rows, PERIOD);
    repeated.flags = VKM_TENSOR_STRIDED;
    repeated.strides[1] = 1;
    bool passed = create_rows(run, &huge->inputs[input], type, huge->rows * PERIOD);
    whole.buffer = huge->inputs[input].buffer;
    return passed && succeeds(run, vkm_copy(run->client, &repeated, &whole, NULL));
}

static vkm_tensor repeat_offsets(const struct repeats *huge) {
    uint64_t count = huge->rows * PERIOD_SEGMENTS + 1, *offsets = allocate(count, sizeof *offsets);
    const uint64_t *period = huge->period.given[INPUT_SEGMENTS];
    for (uint64_t i = 0; i < count; i++)
        offsets[i] = i / PERIOD_SEGMENTS * PERIOD + period[i % PERIOD_SEGMENTS];
    return vkm_vector(VKM_I64, offsets, count);
}

static bool check_rows(struct run *run, const struct repeats *huge, enum output output) {
    const vkm_tensor *out = &huge->outputs[output];
    uint64_t length = huge->period.destinations[output]->count,
             size = length * type_size(out->dtype);
    if (out->shape[0] != huge->rows * length)
        return fail(run, "the length is %" PRIu64 ", want %" PRIu64, out->shape[0],
                    huge->rows * length);
    char *piece = allocate(ROWS_AT_ONCE, size);
    bool passed = true;
    for (uint64_t row = 0; passed && row < huge->rows; row++) {
        uint64_t due = huge->rows - row < ROWS_AT_ONCE ? huge->rows - row : ROWS_AT_ONCE;
        if (row % ROWS_AT_ONCE == 0)
            passed = succeeds(run, vkm_buffer_read(out->buffer, row * size, piece, due * size));
        if (passed &&
            memcmp(piece + row % ROWS_AT_ONCE * size, huge->period.results[output], size) != 0)
            passed = fail(run, "the period from element %" PRIu64 " is wrong", row * length);
    }
    free(piece);
    return passed;
}

static bool run_repeats(struct run *run, struct repeats *huge) {
    const struct spec *spec = &huge->period.spec;
    if (spec->op.segments.dtype)
        huge->inputs[INPUT_SEGMENTS] = repeat_offsets(huge);
    bool passed = repeat_input(run, huge, INPUT_X) && repeat_input(run, huge, INPUT_SECOND);
    for (enum output output = OUT; output < OUTPUTS; output++)
        passed =
            passed && (!huge->period.destinations[output] ||
                       create_rows(run, &huge->outputs[output], op_output_type(&spec->op, output),
                                   huge->rows * op_result_shape(&spec->op).dims[0]));
    passed = passed && succeeds(run, run_op(run, &spec->op, huge->inputs, huge->outputs));
    for (enum output output = OUT; output < OUTPUTS; output++)
        passed = passed && (!huge->period.destinations[output] || check_rows(run, huge, output));
    return passed;
}

static bool check_repeats(struct run *run, const struct spec *spec) {
    struct repeats huge = {.rows = spec->op.shape.dims[0] / PERIOD};
    struct spec period = *spec;
    period.op.shape = period.op.second.shape = SHAPE(PERIOD);
    period.op.segments.shape = SHAPE(PERIOD_SEGMENTS + 1);
    bool passed = fixture_create(run, &huge.period, &period) && fixture_run(run, &huge.period) &&
                  run_repeats(run, &huge);
    for (int i = 0; i < INPUTS; i++)
        vkm_buffer_free(huge.inputs[i].buffer);
    for (enum output output = OUT; output < OUTPUTS; output++)
        vkm_buffer_free(huge.outputs[output].buffer);
    free(huge.inputs[INPUT_SEGMENTS].data);
    fixture_free(&huge.period);
    return passed;
}

static void add(struct suite *suite, struct spec spec, unsigned bits) {
    /* There are so many rows that what a compaction keeps also passes the power of two. */
    uint64_t rows = (UINT64_C(1) << bits) / 64 * 65 / PERIOD + 2;
    spec.op.shape = spec.op.second.shape = SHAPE(rows * PERIOD);
    spec.op.segments.shape = SHAPE(rows * PERIOD_SEGMENTS + 1);
    suite_add(suite, check_repeats, spec);
}

void add_huge_repeat_cases(struct suite *suite, unsigned bits) {
    /* Gather's negative indices reach the far end of its values. */
    static const struct spec selections[] = {
        {.op = {.kind = COMPACT, .dtype = VKM_U8, .second.dtype = VKM_U8}, .density = NEARLY_ALL},
        {.op = {.kind = MAP, .map = ADD, .dtype = VKM_U8, .second.dtype = VKM_U8}},
        {.op = {.kind = GATHER, .dtype = VKM_U8, .second.dtype = VKM_I16}},
    };
    static const struct spec segmented[] = {
        {.op = {.kind = SCAN, .dtype = VKM_U32, .reverse = true}, .segmentation = POWER_LAW},
        {.op = {.kind = REDUCE, .fold = ARGMAX, .dtype = VKM_F32}, .segmentation = EMPTY_MIDDLE},
        {.op = {.kind = SORT, .dtype = VKM_U32, .second.dtype = VKM_U32},
         .segmentation = POWER_LAW},
    };
    suite_begin(suite, "selection/huge");
    for (size_t i = 0; i < COUNT(selections); i++) {
        suite->optional = i > 0;
        add(suite, selections[i], bits);
    }
    suite_begin(suite, "segments/huge/many");
    for (size_t i = 0; i < COUNT(segmented); i++) {
        struct spec spec = segmented[i];
        spec.op.segments.dtype = VKM_I64;
        suite->optional = i > 0;
        add(suite, spec, (bits < 32 ? bits : 32) - 4);
    }
}
