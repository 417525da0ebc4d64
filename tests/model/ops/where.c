/* The rules of where. Its x is the condition, and its second and third inputs are a and b. */
#include "tests/model/ops/promotion.h"
#include "tests/model/rules.h"

static vkm_dtype default_type(const struct op *op) {
    return common_type(op);
}

static struct shape result_shape(const struct op *op) {
    return shape_broadcast(shape_broadcast(op->shape, op->second.shape), op->third.shape);
}

static real operand_at(const struct check *check, enum input input, const struct shape *shape,
                       uint64_t index) {
    return source_value(&check->outcome.inputs[input],
                        broadcast_index(shape, &check->shape, index));
}

static void check_where(struct check *check) {
    const struct op *op = check->op;
    vkm_dtype common = common_type(op);
    for (uint64_t i = check->first; i < check->first + check->count; i++) {
        real chosen = operand_at(check, INPUT_X, &op->shape, i) != 0
                          ? operand_at(check, INPUT_SECOND, &op->second.shape, i)
                      : op->third.dtype ? operand_at(check, INPUT_THIRD, &op->third.shape, i)
                                        : scalar_beside(op, op->second.dtype);
        expect_number(check, OUT, i, common, convert(chosen, VKM_F64, common), EXACT);
    }
}

const struct op_rules where_rules = {
    .name = "where",
    .inputs = {"condition", "a", [INPUT_THIRD] = "b"},
    .outputs = {"out"},
    .by_element = true,
    .default_type = default_type,
    .result_shape = result_shape,
    .check = check_where,
};
