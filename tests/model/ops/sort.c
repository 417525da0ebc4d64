/* The rules of sort and topk, whose results must be those of a stable comparison sort. */
#include <stdlib.h>

#include "tests/model/order.h"
#include "tests/model/rules.h"

static struct shape topk_shape(const struct op *op) {
    struct shape shape = op->shape;
    shape.dims[op_axis(op)] = op->k;
    return shape;
}

static void check_sort(struct check *check) {
    const struct source *x = &check->outcome.inputs[INPUT_X];
    const struct source *values = &check->outcome.inputs[INPUT_SECOND];
    const vkm_dtype *types = check->types;
    struct lines lines = check->lines, kept = lines;
    if (check->op->kind == TOPK)
        kept.length = check->op->k;
    for (uint64_t line = 0; line < lines.outer * lines.inner; line++) {
        uint64_t first = line_start(lines, line);
        struct rank *ranks = sorted_ranks(check->op, x, first, lines.inner, lines.length);
        for (uint64_t i = 0; i < kept.length; i++) {
            uint64_t from = first + ranks[i].position * lines.inner;
            uint64_t to = line_start(kept, line) + i * lines.inner;
            if (types[OUT])
                expect_bits(check, OUT, to, x->dtype, source_bits(x, from));
            if (types[INDICES])
                expect_bits(check, INDICES, to, types[INDICES], ranks[i].position);
            if (types[MOVED_VALUES])
                expect_bits(check, MOVED_VALUES, to, values->dtype, source_bits(values, from));
        }
        free(ranks);
    }
}

const struct op_rules sort_rules = {
    .name = "sort",
    .inputs = {"x", "values", "segments"},
    .outputs = {"keys", "indices", "values"},
    .last_axis = true,
    .check = check_sort,
};

const struct op_rules topk_rules = {
    .name = "topk",
    .inputs = {"x"},
    .outputs = {"keys", "indices"},
    .last_axis = true,
    .result_shape = topk_shape,
    .check = check_sort,
};
