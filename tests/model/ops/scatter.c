/* The rules of scatter. */
#include <stdlib.h>

#include "tests/model/ops/indices.h"
#include "tests/model/rules.h"

/* What has become of one element of x. */
struct element {
    real value;
    real magnitude; /* the sum of a float sum's magnitudes */
    uint64_t bits;  /* of the value, if `is_copy` */
    uint64_t count;
    bool is_copy; /* The value is an input's element that needed no conversion. */
};

static struct element element_from(vkm_dtype from, uint64_t bits, vkm_dtype result) {
    real value = convert(decode(from, bits), from, result);
    return (struct element){value, fabsl(value), bits, .is_copy = from == result};
}

static struct element scalar_of(const struct op *op, vkm_dtype result) {
    real value = convert(op->scalar, VKM_F64, result);
    return (struct element){.value = value, .magnitude = fabsl(value)};
}

/* True if min or max prefers `value` to `held`. NaN beats all, and -0 is below +0. */
static bool beats(enum scatter scatter, real value, real held) {
    if (isnan(value) || isnan(held))
        return isnan(value);
    if (value == held)
        return scatter == KEEP_LEAST ? signbit(value) : !signbit(value);
    return (value < held) == (scatter == KEEP_LEAST);
}

static void update(struct element *element, enum scatter scatter, vkm_dtype type,
                   struct element given) {
    given.count = ++element->count;
    if (scatter == ASSIGN) {
        *element = given;
        return;
    }
    element->is_copy = false;
    element->magnitude += given.magnitude;
    if (scatter != ACCUMULATE)
        element->value = beats(scatter, given.value, element->value) ? given.value : element->value;
    else if (is_float(type))
        element->value += given.value;
    else
        element->value = wrap(type, to_bits(element->value) + to_bits(given.value));
}

static void update_all(const struct check *check, struct element *elements) {
    const struct op *op = check->op;
    const struct source *indices = &check->outcome.inputs[INPUT_SECOND];
    const struct source *values = &check->outcome.inputs[INPUT_THIRD];
    struct shape of_indices = op->shape.ndim ? indices_shape(op) : op->second.shape;
    struct shape whole =
        op->shape.ndim > 1 ? shape_broadcast(lines_shape(op), of_indices) : of_indices;
    struct lines lines = check->lines;
    uint64_t per_line = shape_lines(&whole, op->shape.ndim > 1 ? op_axis(op) : ALL_AXES).length;
    for (uint64_t i = 0; i < shape_count(&whole); i++) {
        uint64_t position =
            position_of(indices, broadcast_index(&of_indices, &whole, i), lines.length);
        uint64_t line = i / (per_line * lines.inner) * lines.inner + i % lines.inner;
        struct element given = scalar_of(op, check->types[OUT]);
        if (op->third.dtype)
            given = element_from(values->dtype,
                                 source_bits(values, broadcast_index(&op->third.shape, &whole, i)),
                                 check->types[OUT]);
        update(&elements[line_start(lines, line) + position * lines.inner], op->scatter,
               check->types[OUT], given);
    }
}

static void check_element(struct check *check, uint64_t index, const struct element *element) {
    vkm_dtype type = check->types[OUT];
    real tolerance = type == VKM_F64 ? F64_TOLERANCE : SUM_TOLERANCE;
    if (element->is_copy)
        expect_bits(check, OUT, index, type, element->bits);
    else if (check->op->scatter != ACCUMULATE || !is_float(type) || element->count == 0)
        expect_number(check, OUT, index, type, element->value, EXACT);
    else if (element->magnitude == 0)
        expect_number(check, OUT, index, type, 0, EXACT);
    else
        expect_number(check, OUT, index, VKM_F64, element->value, tolerance * element->magnitude);
}

static void check_scatter(struct check *check) {
    const struct source *x = &check->outcome.inputs[INPUT_X];
    struct element *elements = allocate(check->count, sizeof *elements);
    for (uint64_t i = 0; i < check->count; i++)
        elements[i] = element_from(x->dtype, source_bits(x, i), check->types[OUT]);
    update_all(check, elements);
    for (uint64_t i = 0; i < check->count; i++) {
        check_element(check, i, &elements[i]);
        if (check->op->counts)
            expect_bits(check, COUNTS, i, VKM_I64, elements[i].count);
    }
    free(elements);
}

const struct op_rules scatter_rules = {
    .name = "scatter",
    .inputs = {"x", "indices", [INPUT_THIRD] = "values"},
    .outputs = {"out", [COUNTS] = "counts"},
    .last_axis = true,
    .check = check_scatter,
};
