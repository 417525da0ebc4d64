/* The rules of arange and fill, which have no input. */
#include "tests/model/rules.h"

static vkm_dtype default_type(const struct op *op) {
    return op->float_scalar ? VKM_F64 : VKM_I64;
}

/* The start, the step and the index are each rounded, and so are the product and the sum. */
static real float_term(const struct op *op, vkm_dtype type, uint64_t index) {
    if (type == VKM_F64) {
        volatile double offset = (double)index * (double)op->step;
        return (double)op->scalar + offset;
    }
    volatile float offset = (float)index * (float)op->step;
    return (float)op->scalar + offset;
}

static void check_arange(struct check *check) {
    const struct op *op = check->op;
    vkm_dtype type = check->types[OUT];
    for (uint64_t i = check->first; i < check->first + check->count; i++) {
        real want = is_float(type) ? float_term(op, type, i)
                                   : wrap(type, to_bits(op->scalar) + i * to_bits(op->step));
        expect_number(check, OUT, i, type, want, 0);
    }
}

static void check_fill(struct check *check) {
    for (uint64_t i = check->first; i < check->first + check->count; i++)
        expect_number(check, OUT, i, default_type(check->op), check->op->scalar, EXACT);
}

const struct op_rules arange_rules = {
    .name = "arange",
    .outputs = {"out"},
    .by_element = true,
    .default_type = default_type,
    .check = check_arange,
};

const struct op_rules fill_rules = {
    .name = "fill",
    .outputs = {"out"},
    .by_element = true,
    .default_type = default_type,
    .check = check_fill,
};
