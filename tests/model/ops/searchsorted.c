/* The rules of searchsorted, for rows that are sorted. */
#include "tests/model/ops/promotion.h"
#include "tests/model/order.h"
#include "tests/model/rules.h"

static vkm_dtype working_type(const struct op *op, vkm_dtype result) {
    (void)result;
    return common_type(op);
}

static struct shape result_shape(const struct op *op) {
    struct shape shape = op->shape, queries = op->second.shape;
    if (shape.ndim == 1)
        return queries;
    shape.dims[shape.ndim - 1] = queries.dims[queries.ndim - 1];
    return shape;
}

static inline real key_at(const struct check *check, enum input input, uint64_t index) {
    return ordered_key(compared_value(check, source_value(&check->outcome.inputs[input], index)));
}

/* True if the query belongs after the element of x at `index`. */
static inline bool goes_after(const struct check *check, uint64_t index, real query) {
    real key = key_at(check, INPUT_X, index);
    return key < query || (check->op->right && key == query);
}

/* Only one place in a sorted row is after the key on its left and not after that on its right. */
static void check_searchsorted(struct check *check) {
    const struct shape *shape = &check->shape;
    uint64_t length = check->lines.length;
    for (uint64_t i = check->first; i < check->first + check->count; i++) {
        uint64_t row = check->op->shape.ndim > 1 ? i / shape->dims[shape->ndim - 1] * length : 0;
        real query =
            key_at(check, INPUT_SECOND, broadcast_index(&check->op->second.shape, shape, i));
        uint64_t place = output_bits(check, OUT, i);
        if (place > length || (place > 0 && !goes_after(check, row + place - 1, query)) ||
            (place < length && goes_after(check, row + place, query)))
            reject(check, OUT, i, "which is not the place of %.20Lg", query);
    }
}

const struct op_rules searchsorted_rules = {
    .name = "searchsorted",
    .inputs = {"x", "queries"},
    .outputs = {"out"},
    .last_axis = true,
    .gives_integers = true,
    .by_element = true,
    .working_type = working_type,
    .result_shape = result_shape,
    .check = check_searchsorted,
};
