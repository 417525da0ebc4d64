/* The rules of compact and runs, whose results have a length that depends on the data. */
#include "tests/model/order.h"
#include "tests/model/rules.h"

static struct shape result_shape(const struct op *op) {
    return SHAPE(shape_count(&op->shape) + (op->kind == RUNS));
}

/* True if compact keeps the element, or if a run starts there or the vector has ended. */
static inline bool is_chosen(const struct op *op, const struct source *inputs, uint64_t index) {
    if (op->kind == COMPACT)
        return source_value(&inputs[INPUT_SECOND], index) != 0;
    return index == 0 || index == op->shape.dims[0] ||
           ordered_key(source_value(&inputs[INPUT_X], index)) !=
               ordered_key(source_value(&inputs[INPUT_X], index - 1));
}

static uint64_t count_chosen(const struct op *op, const struct source *inputs) {
    uint64_t length = 0, most = result_shape(op).dims[0];
    for (uint64_t i = 0; i < most; i++)
        length += is_chosen(op, inputs, i);
    return length;
}

/* The result starts at `check->first`, so that a chunk of a long compaction keeps its indices. */
static void check_chosen(struct check *check) {
    const struct source *inputs = check->outcome.inputs, *x = &inputs[INPUT_X];
    for (uint64_t i = 0, to = check->first; i < check->shape.dims[0]; i++) {
        if (!is_chosen(check->op, inputs, i))
            continue;
        if (check->op->kind == RUNS)
            expect_bits(check, OUT, to++, check->types[OUT], i);
        else
            expect_bits(check, OUT, to++, x->dtype, source_bits(x, i));
    }
}

const struct op_rules compact_rules = {
    .name = "compact",
    .inputs = {"x", "mask"},
    .outputs = {"out"},
    .result_shape = result_shape,
    .length = count_chosen,
    .check = check_chosen,
};

const struct op_rules runs_rules = {
    .name = "runs",
    .inputs = {"x"},
    .outputs = {"out"},
    .gives_integers = true,
    .result_shape = result_shape,
    .length = count_chosen,
    .check = check_chosen,
};
