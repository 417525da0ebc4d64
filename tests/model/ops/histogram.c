/* The rules of histogram. */
#include "tests/model/ops/histogram.h"

#include <stdlib.h>

#include "tests/model/order.h"
#include "tests/model/rules.h"

static uint64_t bin_count(const struct op *op) {
    return op->bins ? op->bins : UINT64_C(1) << (op->bits.high - op->bits.low);
}

static struct shape result_shape(const struct op *op) {
    if (!op->tile)
        return SHAPE(bin_count(op));
    uint64_t count = shape_count(&op->shape);
    return SHAPE(count / op->tile + (count % op->tile != 0), bin_count(op));
}

void histogram_count(const struct op *op, const struct source *x, uint64_t first, uint64_t count,
                     uint64_t *counts) {
    uint64_t bins = bin_count(op);
    for (uint64_t i = first; i < first + count; i++)
        counts[(op->tile ? i / op->tile * bins : 0) + key_digit(op, source_bits(x, i))]++;
}

static void check_histogram(struct check *check) {
    uint64_t *counts = allocate(check->count, sizeof *counts);
    histogram_count(check->op, &check->outcome.inputs[INPUT_X], 0, check->lines.length, counts);
    for (uint64_t i = 0; i < check->count; i++)
        expect_bits(check, OUT, i, check->types[OUT], counts[i]);
    free(counts);
}

const struct op_rules histogram_rules = {
    .name = "histogram",
    .inputs = {"x"},
    .outputs = {"out"},
    .gives_integers = true,
    .result_shape = result_shape,
    .check = check_histogram,
};
