/* Sorts of lines that are too long to sort on a CPU, and a histogram of more than 2^32 elements.
 * Each key is a function of its position, so a result can be checked in linear time. */
#include "tests/conformance/cases/cases.h"
#include "tests/model/large/chunks.h"
#include "tests/model/large/sort.h"

enum { BEYOND = 70001 }; /* how far a length passes its power of two */

static uint64_t scramble(uint64_t bits) {
    return random_bits(&(struct random){bits});
}

static uint64_t key_at(const void *context, uint64_t position) {
    const struct spec *spec = context;
    uint64_t bits = scramble(spec->seed + position);
    if (spec->pattern == SKEWED)
        bits &= scramble(bits);
    return bits & low_bits(type_bits(spec->op.dtype));
}

static uint64_t value_at(const void *context, uint64_t position) {
    (void)context;
    return position;
}

static bool create_vector(struct run *run, vkm_tensor *tensor, vkm_dtype type, uint64_t length) {
    *tensor = vkm_vector(type, NULL, length);
    return !type ||
           succeeds(run, vkm_buffer_alloc(run->client, tensor_bytes(tensor), &tensor->buffer));
}

static bool check_huge_sort(struct run *run, const struct spec *spec) {
    const struct op *op = &spec->op;
    const struct source sources[INPUTS] = {generated_source(op->dtype, key_at, spec),
                                           generated_source(op->second.dtype, value_at, NULL)};
    vkm_tensor inputs[INPUTS] = {0}, outputs[OUTPUTS] = {0};
    struct error error;
    bool passed = true;
    for (enum input input = INPUT_X; passed && input < INPUTS; input++)
        passed = create_vector(run, &inputs[input], sources[input].dtype, op->shape.dims[0]) &&
                 (tensor_fill(&inputs[input], &sources[input], &error) || fail_with(run, &error));
    for (enum output output = OUT; passed && output < OUTPUTS; output++)
        passed = create_vector(run, &outputs[output], op_output_type(op, output),
                               op_result_shape(op).dims[0]);
    passed = passed && succeeds(run, run_op(run, op, inputs, outputs)) &&
             (large_check_sort(op, sources, outputs, &error) || fail_with(run, &error));
    for (enum input input = INPUT_X; input < INPUTS; input++)
        vkm_buffer_free(inputs[input].buffer);
    for (enum output output = OUT; output < OUTPUTS; output++)
        vkm_buffer_free(outputs[output].buffer);
    return passed;
}

/* A new buffer is all zeros, which are more than a count of 32 bits can hold. */
static bool check_huge_histogram(struct run *run, const struct spec *spec) {
    const uint8_t tail[] = {2, 1, 2};
    uint64_t zeros = spec->op.shape.dims[0] - COUNT(tail), want[] = {zeros, 1, 2},
             got[COUNT(want)] = {0};
    vkm_tensor x, out = vkm_vector(VKM_I64, got, COUNT(got));
    bool passed = create_vector(run, &x, VKM_U8, spec->op.shape.dims[0]) &&
                  succeeds(run, vkm_buffer_write(x.buffer, zeros, tail, sizeof tail)) &&
                  succeeds(run, run_op(run, &spec->op, &x, &out)) &&
                  same_bytes(run, got, want, sizeof want, "the counts are wrong");
    vkm_buffer_free(x.buffer);
    return passed;
}

static void add(struct suite *suite, check_function *check, enum op_kind operation, unsigned bits,
                struct spec spec) {
    spec.op.kind = operation;
    spec.op.shape = SHAPE((UINT64_C(1) << bits) + BEYOND);
    spec.x.memory = spec.second.memory = RESIDENT;
    spec.out.memory = operation == HISTOGRAM ? ORDINARY : RESIDENT;
    spec.indices_out.memory = spec.values_out.memory = RESIDENT;
    suite_add(suite, check, spec);
}

void add_huge_key_cases(struct suite *suite, unsigned bits) {
    static const struct spec sorts[] = {
        {.op.dtype = VKM_U32},
        {.op = {.dtype = VKM_U32, .second.dtype = VKM_U32}, .pattern = SKEWED},
        {.op = {.dtype = VKM_F32, .indices = true, .descending = true}},
        {.op = {.dtype = VKM_U64, .second.dtype = VKM_I64}},
    };
    unsigned sort_bits = bits < 32 ? bits : 32; /* a line to sort is shorter than 2^32 */
    suite_begin(suite, "sort/huge");
    for (size_t i = 0; i < COUNT(sorts); i++) {
        suite->optional = i != 1;
        add(suite, check_huge_sort, SORT, sort_bits - 4, sorts[i]);
    }
    /* More keys than a word can count beside two flags. */
    add(suite, check_huge_sort, SORT, sort_bits - 2, (struct spec){.op.dtype = VKM_U8});

    struct spec topk = {.op = {.dtype = VKM_F32, .indices = true, .k = 100}};
    suite_begin(suite, "topk/huge");
    add(suite, check_huge_sort, TOPK, sort_bits - 4, topk);
    topk.op.k = UINT64_C(1) << (sort_bits - 6);
    topk.op.descending = suite->optional = true;
    add(suite, check_huge_sort, TOPK, sort_bits - 4, topk);

    suite_begin(suite, "histogram/huge");
    add(suite, check_huge_histogram, HISTOGRAM, bits,
        (struct spec){.op = {.dtype = VKM_U8, .bins = 3}});
}
