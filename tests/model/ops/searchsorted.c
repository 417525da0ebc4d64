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

/* Returns an element as it is compared: in the type `floats`, or exactly if that is none. */
static inline real key_at(const struct source *source, uint64_t index, vkm_dtype floats) {
    uint64_t bits = source_bits(source, index);
    return floats ? ordered_key(convert(decode(source->dtype, bits), VKM_F64, floats))
                  : wrap(source->dtype, bits);
}

static inline bool goes_after(real query, real key, bool right) {
    return right ? key <= query : key < query;
}

/* Only one place in a sorted row is after the key on its left and not after that on its right. */
static void check_searchsorted(struct check *check) {
    const struct op *op = check->op;
    const struct source *x = &check->outcome.inputs[INPUT_X];
    const struct source *queries = &check->outcome.inputs[INPUT_SECOND];
    const struct shape *shape = &check->shape;
    vkm_dtype floats = compares_integers(op) ? VKM_NO_DTYPE : check->working;
    uint64_t length = check->lines.length;
    for (uint64_t i = check->first; i < check->first + check->count; i++) {
        uint64_t row = op->shape.ndim > 1 ? i / shape->dims[shape->ndim - 1] * length : 0;
        uint64_t place = output_bits(check, OUT, i);
        real query = key_at(queries, broadcast_index(&op->second.shape, shape, i), floats);
        if (place > length ||
            (place > 0 && !goes_after(query, key_at(x, row + place - 1, floats), op->right)) ||
            (place < length && goes_after(query, key_at(x, row + place, floats), op->right)))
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
