/* The rules of copy. */
#include "tests/model/rules.h"

static void check_copy(struct check *check) {
    const struct source *x = &check->outcome.inputs[INPUT_X];
    for (uint64_t i = check->first; i < check->first + check->count; i++)
        expect_number(check, OUT, i, x->dtype, source_value(x, i), EXACT);
}

const struct op_rules copy_rules = {
    .name = "copy",
    .inputs = {"x"},
    .outputs = {"out"},
    .by_element = true,
    .check = check_copy,
};
