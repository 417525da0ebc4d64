#include "tests/model/reference.h"

#include <inttypes.h>
#include <stdio.h>

#include "tests/model/model.h"

bool reference_check_window(const struct op *op, const struct outcome *outcome, uint64_t first,
                            uint64_t count, struct error *error) {
    struct check check = {.op = op,
                          .outcome = *outcome,
                          .first = first,
                          .count = count,
                          .working = op_working_type(op),
                          .names = op_rules(op)->outputs,
                          .shape = op_result_shape(op),
                          .lines = op_lines(op),
                          .error = error};
    for (enum output output = OUT; output < OUTPUTS; output++)
        check.types[output] = op_output_type(op, output);
    op_rules(op)->check(&check);
    if (check.wrong > 1) {
        size_t used = strlen(error->message);
        snprintf(error->message + used, sizeof error->message - used, " (%" PRIu64 " are wrong)",
                 check.wrong);
    }
    return check.wrong == 0;
}

static bool check_whole(const struct op *op, const struct outcome *outcome, struct error *error) {
    struct shape shape = op_result_shape(op);
    return reference_check_window(op, outcome, 0, shape_count(&shape), error);
}

/* An empty vector has no extreme, but an empty segment does. Its index is -1, and its value is the
 * identity with which an exclusive scan starts. */
static bool check_empty_extreme(struct op op, struct outcome outcome, struct error *error) {
    if (op_is_argmin_or_argmax(&op))
        return load(op_result_type(&op), outcome.outputs[OUT], 0) == -1 ||
               FAIL(error, VKM_FAILED, "wrong result: the index is not -1");
    static const uint64_t any_element;
    op.kind = SCAN;
    op.exclusive = true;
    op.shape = SHAPE(1);
    outcome.inputs[INPUT_X] = array_source(op.dtype, &any_element);
    return check_whole(&op, &outcome, error);
}

/* Checks one segment as a vector of its own. */
static bool check_segment(const struct op *op, struct outcome outcome, uint64_t segment,
                          struct error *error) {
    uint64_t start = source_bits(&outcome.inputs[INPUT_SEGMENTS], segment);
    uint64_t end = source_bits(&outcome.inputs[INPUT_SEGMENTS], segment + 1);
    struct op vector = op_on_segment(op, end - start);
    struct operand second = op_input(op, INPUT_SECOND);
    outcome.inputs[INPUT_X].offset += start;
    if (shape_count(&second.shape) != 1) { /* a mask of one element serves every segment */
        vector.second.shape = vector.shape;
        outcome.inputs[INPUT_SECOND].offset += start;
    }
    uint64_t first = op->kind == REDUCE ? segment : start;
    for (enum output output = OUT; output < OUTPUTS; output++) {
        unsigned size = type_size(op_output_type(op, output));
        if (size)
            outcome.outputs[output] = (const char *)outcome.outputs[output] + first * size;
    }
    if (op_lacks_extreme(&vector) ? check_empty_extreme(vector, outcome, error)
                                  : check_whole(&vector, &outcome, error))
        return true;
    error_prefix(error, "segment %" PRIu64 ", from %" PRIu64 " to %" PRIu64, segment, start, end);
    return false;
}

bool reference_check(const struct op *op, const struct outcome *outcome, struct error *error) {
    if (!op->segments.dtype)
        return check_whole(op, outcome, error);
    for (uint64_t segment = 0; segment + 1 < op->segments.shape.dims[0]; segment++)
        if (!check_segment(op, *outcome, segment, error))
            return false;
    return true;
}
