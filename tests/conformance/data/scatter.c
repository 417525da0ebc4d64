#include "tests/conformance/data/scatter.h"

#include <math.h>

#include "tests/conformance/data/selection.h"
#include "tests/model/ops/indices.h"

/* Replaces evenly spread indices by sorted or crowded ones, if the pattern is of such a kind. */
static void arrange_indices(const struct spec *spec, struct random *random, void *indices) {
    vkm_dtype type = spec->op.second.dtype;
    uint64_t count = shape_count(&spec->op.second.shape);
    uint64_t length = (uint64_t)fminl(op_lines(&spec->op).length, highest(type) + 1);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t rising = i * length / count;
        uint64_t skewed =
            (uint64_t)pow((double)length, fabs(random_signed(random))) * 7919 % length;
        if (spec->pattern == RISING || spec->pattern == FALLING)
            store_bits(type, indices, i, spec->pattern == RISING ? rising : length - 1 - rising);
        else if (spec->pattern == SKEWED)
            store_bits(type, indices, i, skewed);
        else if (spec->pattern == EQUAL || spec->pattern == FEW)
            store_bits(type, indices, i, spec->pattern == FEW ? skewed % 3 : length - 1);
    }
}

/* Draws a term of the float sum at `position`. Each position has its own scale, anywhere in the
 * type's range, so that no one fixed point suits them all. Some have terms of one sign, which carry
 * most. Some have a few terms that dwarf the rest, and some have infinities or NaN. */
static real draw_term(const struct spec *spec, vkm_dtype type, uint64_t position,
                      struct random *random) {
    struct random own = {spec->seed + position};
    int range = type == VKM_F64 ? 1000 : type == VKM_F16 ? 8 : 110;
    int scale = (int)random_below(&own, 2 * (uint64_t)range) - range - fraction_bits(type);
    int gap = one_in(&own, 2) ? 0 : (int)random_below(&own, 2 * (uint64_t)fraction_bits(type));
    real term = ldexpl(random_signed(random), one_in(random, 200) ? scale : scale - gap);
    const real specials[] = {INFINITY, -INFINITY, NAN, copysignl(INFINITY, term)};
    real special = PICK(&own, specials);
    if (one_in(&own, 8) && one_in(random, 10))
        return special;
    if (one_in(&own, 2))
        term = one_in(&own, 2) ? fabsl(term) : -fabsl(term);
    return convert(term, VKM_F64, type);
}

static void draw_terms(const struct spec *spec, struct random *random, void **inputs) {
    const struct op *op = &spec->op;
    struct lines lines = op_lines(op);
    struct source indices = array_source(op->second.dtype, inputs[INPUT_SECOND]);
    uint64_t index_count = shape_count(&op->second.shape);
    for (uint64_t i = 0; i < shape_count(&op->shape); i++)
        store(op->dtype, inputs[INPUT_X], i,
              draw_term(spec, op->dtype, i / lines.inner % lines.length, random));
    for (uint64_t i = 0; index_count && i < shape_count(&op->third.shape); i++)
        store(op->third.dtype, inputs[INPUT_THIRD], i,
              draw_term(spec, op->third.dtype, position_of(&indices, i % index_count, lines.length),
                        random));
}

void scatter_inputs(const struct spec *spec, struct random *random, void **inputs) {
    const struct op *op = &spec->op;
    /* Equal numbers would hide which of them an element got. */
    struct spec numbers = *spec;
    numbers.pattern = spec->pattern == EQUAL || spec->pattern == FEW ? TIED : spec->pattern;
    inputs[INPUT_X] = selection_input(&numbers, random);
    inputs[INPUT_SECOND] = selection_indices(spec, random);
    if (op->third.dtype)
        inputs[INPUT_THIRD] = selection_third(&numbers, random);
    if (spec->flaw)
        return;
    arrange_indices(spec, random, inputs[INPUT_SECOND]);
    if (op->scatter == ACCUMULATE && is_float(op->dtype) && is_float(op->third.dtype) &&
        spec->pattern != ENDS && spec->pattern != CENTRED)
        draw_terms(spec, random, inputs);
}
