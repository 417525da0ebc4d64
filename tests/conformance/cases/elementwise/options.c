/* Cases of where, arange and fill with every type, option, shape and layout. */
#include <math.h>

#include "tests/conformance/cases/cases.h"
#include "tests/conformance/cases/factors.h"
#include "tests/conformance/cases/pairwise.h"

/* A full run has every combination of the factors before CONDITION_TYPE. */
enum factor {
    A_TYPE,
    B_TYPE,
    OUT_TYPE,
    CONDITION_TYPE,
    SHAPE_CLASS,
    BROADCASTS, /* a bit for each input that has fewer elements than the result */
    PATTERN,
    DENSITY,
    CONDITION_LAYOUT,
    A_LAYOUT,
    B_LAYOUT,
    OUT_LAYOUT,
    OUT_STORAGE,
};

/* B_TYPE has these levels after the types of a tensor. */
enum { INTEGER_SCALAR = TYPES, FLOAT_SCALAR, B_KINDS };

static void choose_output(const unsigned *row, struct random *random, struct spec *spec) {
    spec->op.out_dtype = row[OUT_TYPE] ? all_types[row[OUT_TYPE] - 1] : VKM_NO_DTYPE;
    spec->out = choose_placement(row[OUT_LAYOUT], row[OUT_STORAGE], random);
}

static struct placement place_input(unsigned layout, struct random *random) {
    return choose_placement(layout, (unsigned)random_below(random, STORAGES), random);
}

static bool build_where(const unsigned *row, struct random *random, struct spec *spec) {
    static const real fractions[] = {0.1, -2.5, -0.0, INFINITY, NAN}, integers[] = {0, 1, 100};
    struct op *op = &spec->op;
    choose_shape(row[SHAPE_CLASS], random, spec);
    choose_output(row, random, spec);
    op->dtype = all_types[row[CONDITION_TYPE]];
    op->second = (struct operand){all_types[row[A_TYPE]], op->shape};
    op->float_scalar = row[B_TYPE] == FLOAT_SCALAR;
    if (row[B_TYPE] < TYPES)
        op->third = (struct operand){all_types[row[B_TYPE]], op->shape};
    else
        op->scalar = op->float_scalar ? PICK(random, fractions) : PICK(random, integers);
    struct shape *shapes[] = {&op->shape, &op->second.shape, &op->third.shape};
    for (size_t i = 0; i < COUNT(shapes); i++)
        if (row[BROADCASTS] >> i & 1)
            *shapes[i] = choose_broadcast(*shapes[i], random);
    spec->pattern = row[PATTERN];
    spec->density = row[DENSITY];
    spec->x = place_input(row[CONDITION_LAYOUT], random);
    spec->second = place_input(row[A_LAYOUT], random);
    spec->third = place_input(row[B_LAYOUT], random);
    spec->in_place = row[OUT_STORAGE] == IN_PLACE;
    return !spec->in_place || (spec_fits_in_place(spec) && spec->x.layout == spec->out.layout);
}

/* Builds an arange or a fill. A_TYPE says whether its numbers are floats. */
static bool build_generator(const unsigned *row, struct random *random, struct spec *spec) {
    static const uint64_t lengths[] = {0, 1, 300, 4096, 70001};
    static const real starts[] = {0, 0.1, -2.5, 1e9}, steps[] = {1, 0.1, -0.37, 3e4, 0};
    static const real values[] = {0.1, -2.5, -0.0, 1e-40, 1e300, -INFINITY, NAN};
    struct op *op = &spec->op;
    choose_output(row, random, spec);
    op->float_scalar = row[A_TYPE];
    vkm_dtype type = op_result_type(op);
    if (row[SHAPE_CLASS] < COUNT(lengths))
        op->shape = SHAPE(lengths[row[SHAPE_CLASS]]);
    if (op->float_scalar) {
        op->scalar = op->kind == FILL ? PICK(random, values) : PICK(random, starts);
        op->step = PICK(random, steps);
        return is_float(type);
    }
    real least = is_float(type) ? -1000 : lowest(type),
         most = is_float(type) ? 1000 : highest(type);
    const real integers[] = {0, 1, 7, least, most, is_signed(type) ? -3 : 3};
    op->scalar = PICK(random, integers);
    op->step = PICK(random, integers);
    return true;
}

void add_elementwise_option_cases(struct suite *suite) {
    struct design where = {.levels = {[A_TYPE] = TYPES,
                                      [B_TYPE] = B_KINDS,
                                      [OUT_TYPE] = TYPES + 1,
                                      [CONDITION_TYPE] = TYPES,
                                      [SHAPE_CLASS] = SHAPE_CLASSES,
                                      [BROADCASTS] = 8,
                                      [PATTERN] = PATTERNS,
                                      [DENSITY] = DENSITIES,
                                      [CONDITION_LAYOUT] = LAYOUTS,
                                      [A_LAYOUT] = LAYOUTS,
                                      [B_LAYOUT] = LAYOUTS,
                                      [OUT_LAYOUT] = BROADCAST,
                                      [OUT_STORAGE] = STORAGES + 1},
                           .crossed = CONDITION_TYPE,
                           .sampled = 6,
                           .pairs_need_full = true,
                           .build = build_where};
    add_design(suite, "elementwise/where", &where, WHERE);

    struct design generator = {.levels = {[A_TYPE] = 2,
                                          [OUT_TYPE] = TYPES + 1,
                                          [SHAPE_CLASS] = 5,
                                          [OUT_LAYOUT] = BROADCAST,
                                          [OUT_STORAGE] = STORAGES},
                               .crossed = CONDITION_TYPE,
                               .sampled = 6,
                               .build = build_generator};
    add_design(suite, "elementwise/arange", &generator, ARANGE);
    generator.levels[SHAPE_CLASS]++; /* for a result with no dimensions */
    add_design(suite, "elementwise/fill", &generator, FILL);
}
