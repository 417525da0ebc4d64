#include "tests/bench/cases/check.h"

#include <inttypes.h>

#include "tests/bench/cases/check_periodic.h"
#include "tests/model/large/chunks.h"
#include "tests/model/large/large.h"

struct runs_checker {
    const struct bench_case *c;
    const vkm_tensor *out;
};

/* The input of runs is generated from its answer, so this need not read the input as the reference
 * would, which takes as many times longer as a run has elements. */
static bool check_runs(void *context, const struct chunk *chunk, struct error *error) {
    const struct runs_checker *checker = context;
    uint64_t count = case_count(checker->c);
    if (!tensor_read(checker->out, chunk->start, chunk->count, chunk->scratch, error))
        return false;
    for (uint64_t i = 0; i < chunk->count; i++)
        if (load_bits(checker->out->dtype, chunk->scratch, i) !=
            smaller(inputs_run_start(checker->c, chunk->start + i), count))
            return FAIL(error, VKM_FAILED, "wrong result at element %" PRIu64, chunk->start + i);
    return true;
}

/* Checks that the element after the result, if the output has one, is still poison. */
static bool ends_at(const vkm_tensor *out, uint64_t length, struct error *error) {
    uint64_t bits = UINT64_MAX;
    return tensor_read(out, length, length < tensor_count(out), &bits, error) &&
           (bits == UINT64_MAX ||
            FAIL(error, VKM_FAILED, "wrong result: it has over %" PRIu64 " elements", length));
}

bool case_check(const struct case_inputs *inputs, struct buffers buffers, struct error *error) {
    const struct bench_case *c = inputs->c;
    struct case_tensors tensors = case_tensors(c, buffers);
    const vkm_tensor *out = &tensors.outputs[OUT];
    if (case_is_periodic(c))
        return check_periodic(inputs, out, error);
    if (c->work == WORK_RUNS) {
        uint64_t length = inputs_run_holding(c, case_count(c) - 1) + 2;
        return chunks_visit(length, check_runs, &(struct runs_checker){c, out}, error) &&
               ends_at(out, length, error);
    }
    struct op op = case_op(c);
    uint64_t length;
    return large_check(&op, inputs->sources, tensors.outputs, &length, error) &&
           ends_at(out, length, error);
}
