/* The rules of gather. */
#include "tests/model/ops/indices.h"
#include "tests/model/rules.h"

static struct shape result_shape(const struct op *op) {
    return shape_broadcast(lines_shape(op), indices_shape(op));
}

static void check_gather(struct check *check) {
    const struct source *x = &check->outcome.inputs[INPUT_X];
    const struct source *indices = &check->outcome.inputs[INPUT_SECOND];
    struct shape of_indices = indices_shape(check->op), of_lines = lines_shape(check->op);
    struct lines lines = check->lines;
    for (uint64_t i = check->first; i < check->first + check->count; i++) {
        uint64_t position =
            position_of(indices, broadcast_index(&of_indices, &check->shape, i), lines.length);
        uint64_t first = line_start(lines, broadcast_index(&of_lines, &check->shape, i));
        expect_bits(check, OUT, i, x->dtype, source_bits(x, first + position * lines.inner));
    }
}

const struct op_rules gather_rules = {
    .name = "gather",
    .inputs = {"x", "indices"},
    .outputs = {"out"},
    .last_axis = true,
    .by_element = true,
    .result_shape = result_shape,
    .check = check_gather,
};
