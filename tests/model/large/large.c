#include "tests/model/large/large.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "tests/model/large/chunks.h"
#include "tests/model/large/sort.h"
#include "tests/model/model.h"
#include "tests/model/ops/histogram.h"
#include "tests/model/reference.h"

struct large {
    const struct op *op;
    struct outcome outcome; /* has no outputs; each chunk reads its own */
    const vkm_tensor *out;
    uint64_t *kept_before;    /* compact: the count before each chunk of x, and before its end */
    _Atomic uint64_t *counts; /* histogram: the right answer */
};

/* Reads a window of the result, and hands it to the reference. */
static bool check_window(const struct op *op, struct outcome outcome, const vkm_tensor *out,
                         uint64_t first, uint64_t count, void *scratch, struct error *error) {
    outcome.outputs[OUT] = scratch;
    return tensor_read(out, first, count, scratch, error) &&
           reference_check_window(op, &outcome, first, count, error);
}

static bool check_elements(void *context, const struct chunk *chunk, struct error *error) {
    const struct large *large = context;
    return check_window(large->op, large->outcome, large->out, chunk->start, chunk->count,
                        chunk->scratch, error);
}

/* ---- compact: each chunk of x is a compaction of its own ---- */

static struct op compact_chunk(const struct large *large, const struct chunk *chunk,
                               struct outcome *outcome) {
    struct op op = *large->op;
    op.shape = op.second.shape = SHAPE(chunk->count);
    *outcome = large->outcome;
    outcome->inputs[INPUT_X].offset += chunk->start;
    outcome->inputs[INPUT_SECOND].offset += chunk->start;
    return op;
}

static bool count_kept(void *context, const struct chunk *chunk, struct error *error) {
    (void)error;
    const struct large *large = context;
    struct outcome outcome;
    struct op op = compact_chunk(large, chunk, &outcome);
    large->kept_before[chunk->start / CHUNK_ELEMENTS + 1] =
        op_rules(&op)->length(&op, outcome.inputs);
    return true;
}

static bool check_kept(void *context, const struct chunk *chunk, struct error *error) {
    const struct large *large = context;
    const uint64_t *range = large->kept_before + chunk->start / CHUNK_ELEMENTS;
    struct outcome outcome;
    struct op op = compact_chunk(large, chunk, &outcome);
    return check_window(&op, outcome, large->out, range[0], range[1] - range[0], chunk->scratch,
                        error);
}

static bool check_compact(struct large *large, uint64_t *length, struct error *error) {
    uint64_t count = shape_count(&large->op->shape);
    uint64_t chunks = (count + CHUNK_ELEMENTS - 1) / CHUNK_ELEMENTS;
    large->kept_before = allocate(chunks + 1, sizeof *large->kept_before);
    bool ok = chunks_visit(count, count_kept, large, error);
    for (uint64_t i = 0; i < chunks; i++)
        large->kept_before[i + 1] += large->kept_before[i];
    *length = large->kept_before[chunks];
    ok = ok && chunks_visit(count, check_kept, large, error);
    free(large->kept_before);
    return ok;
}

/* ---- histogram: the chunks' counts add up ---- */

static bool count_chunk(void *context, const struct chunk *chunk, struct error *error) {
    (void)error;
    const struct large *large = context;
    uint64_t bins = tensor_count(large->out), *counts = allocate(bins, sizeof *counts);
    histogram_count(large->op, &large->outcome.inputs[INPUT_X], chunk->start, chunk->count, counts);
    for (uint64_t bin = 0; bin < bins; bin++)
        large->counts[bin] += counts[bin];
    free(counts);
    return true;
}

static bool check_histogram(struct large *large, struct error *error) {
    uint64_t bins = tensor_count(large->out);
    void *counts = allocate(bins, type_size(large->out->dtype));
    large->counts = allocate(bins, sizeof *large->counts);
    bool ok = chunks_visit(shape_count(&large->op->shape), count_chunk, large, error) &&
              tensor_read(large->out, 0, bins, counts, error);
    for (uint64_t bin = 0; ok && bin < bins; bin++) {
        uint64_t got = load_bits(large->out->dtype, counts, bin), want = large->counts[bin];
        ok = got == want ||
             FAIL(error, VKM_FAILED,
                  "wrong result at element %" PRIu64 ": %" PRIu64 " in place of %" PRIu64, bin, got,
                  want);
    }
    free((void *)large->counts);
    free(counts);
    return ok;
}

bool large_check(const struct op *op, const struct source *inputs, const vkm_tensor *outputs,
                 uint64_t *length, struct error *error) {
    struct large large = {.op = op, .outcome.exact_zeros = true, .out = &outputs[OUT]};
    memcpy(large.outcome.inputs, inputs, sizeof large.outcome.inputs);
    *length = tensor_count(large.out);
    if (op_sorts(op))
        return large_check_sort(op, inputs, outputs, error);
    if (op->kind == HISTOGRAM)
        return check_histogram(&large, error);
    if (op->kind == COMPACT)
        return check_compact(&large, length, error);
    if (!op_rules(op)->by_element)
        return FAIL(error, VKM_UNSUPPORTED, "%s has no check in chunks", op_rules(op)->name);
    return chunks_visit(*length, check_elements, &large, error);
}
