/* Cases of gather, map, compact, runs and searchsorted with every type, option, shape
 * and layout. */
#include <math.h>

#include "tests/conformance/cases/cases.h"
#include "tests/conformance/cases/factors.h"
#include "tests/conformance/cases/pairwise.h"

/* A full run has every combination of the factors before OUT_TYPE. */
enum factor {
    TYPE,
    SECOND_TYPE,
    CHOICE, /* map's op, or searchsorted's side */
    OUT_TYPE,
    FORM,
    SHAPE_CLASS,
    AXIS_FORM,
    PATTERN,
    DENSITY,
    CAPACITY,
    X_LAYOUT,
    SECOND_LAYOUT,
    OUT_LAYOUT,
    X_STORAGE,
    OUT_STORAGE,
};

/* How the second input's shape goes with that of the first. */
enum form { ALIKE, VECTOR, SECOND_BROADCASTS, BOTH_BROADCAST, FORMS };
/* For map, SECOND_TYPE has these levels after the types of a tensor. */
enum { INTEGER_SCALAR = TYPES, FLOAT_SCALAR, MAP_OPERANDS };

/* Gives some axes but `kept` the length 1. */
static void broadcast_some_axes(struct shape *shape, uint32_t kept, struct random *random) {
    for (uint32_t d = 0; d < shape->ndim; d++)
        if (d != kept && one_in(random, 2))
            shape->dims[d] = 1;
}

static void choose_second_shape(enum form form, uint32_t axis, struct random *random,
                                struct spec *spec) {
    struct shape *second = &spec->op.second.shape;
    if (form == VECTOR && second->ndim)
        *second = SHAPE(second->dims[axis < second->ndim ? axis : second->ndim - 1]);
    if (form >= SECOND_BROADCASTS)
        broadcast_some_axes(second, axis, random);
    if (form == BOTH_BROADCAST)
        broadcast_some_axes(&spec->op.shape, axis, random);
}

static bool choose_lookups(const unsigned *row, struct random *random, struct spec *spec) {
    bool searches = spec->op.kind == SEARCHSORTED;
    if (spec->op.shape.ndim == 0 || (searches && row[FORM] > VECTOR && spec->op.shape.ndim > 1))
        return false;
    if (!searches && !choose_axis(row[AXIS_FORM], spec))
        return false;
    uint32_t axis = (uint32_t)op_axis(&spec->op);
    uint64_t length = spec->op.shape.dims[axis];
    if (row[OUT_STORAGE] != IN_PLACE && (length || searches))
        spec->op.second.shape.dims[axis] = random_between(random, length > 2, length + 20);
    spec->op.right = searches && row[CHOICE];
    if (searches && row[FORM] > VECTOR)
        spec->op.second.shape = row[FORM] == BOTH_BROADCAST ? SHAPE(3, 1, 50) : (struct shape){0};
    else
        choose_second_shape(row[FORM], axis, random, spec);
    return true;
}

static void choose_scalar(struct random *random, struct spec *spec) {
    const real fractions[] = {0.1, -2.5, 3, 1e-3, 0, INFINITY, NAN};
    const real integers[] = {0, 1, 3, 100, is_signed(op_working_type(&spec->op)) ? -7 : 7};
    const real to_compare[] = {
        0, 3, -1, 300, highest(spec->op.dtype), lowest(spec->op.dtype), UINT64_MAX};
    bool compares = operators[spec->op.map].kind == GIVES_TRUTH && !is_float(spec->op.dtype);
    spec->op.scalar = spec->op.float_scalar ? PICK(random, fractions)
                      : compares            ? PICK(random, to_compare)
                                            : PICK(random, integers);
}

static bool choose_map(const unsigned *row, struct random *random, struct spec *spec) {
    spec->op.map = row[CHOICE];
    spec->op.float_scalar = row[SECOND_TYPE] == FLOAT_SCALAR;
    if (spec->op.second.dtype)
        choose_second_shape(row[FORM], VKM_MAX_DIMS, random, spec);
    else
        choose_scalar(random, spec);
    return !op_lacks_integers(&spec->op) &&
           (!operators[spec->op.map].unary || row[SECOND_TYPE] == INTEGER_SCALAR);
}

static bool choose_operands(const unsigned *row, struct random *random, struct spec *spec) {
    choose_shape(row[SHAPE_CLASS], random, spec);
    if (spec->op.kind == RUNS) {
        spec->op.shape = SHAPE(shape_count(&spec->op.shape));
        return true;
    }
    if (row[SECOND_TYPE] < TYPES) {
        spec->second =
            choose_placement(row[SECOND_LAYOUT], (unsigned)random_below(random, STORAGES), random);
        spec->op.second = (struct operand){all_types[row[SECOND_TYPE]], spec->op.shape};
    }
    return spec->op.kind == COMPACT ||
           (spec->op.kind == MAP ? choose_map : choose_lookups)(row, random, spec);
}

static bool build(const unsigned *row, struct random *random, struct spec *spec) {
    spec->op.dtype = all_types[row[TYPE]];
    spec->op.out_dtype = row[OUT_TYPE] ? all_types[row[OUT_TYPE] - 1] : VKM_NO_DTYPE;
    spec->pattern = row[PATTERN];
    spec->density = row[DENSITY];
    spec->capacity = row[CAPACITY];
    spec->x = choose_placement(row[X_LAYOUT], row[X_STORAGE], random);
    spec->out = choose_placement(row[OUT_LAYOUT], row[OUT_STORAGE], random);
    spec->in_place = row[OUT_STORAGE] == IN_PLACE;
    if (!op_integer_type_is_valid(&spec->op) || !choose_operands(row, random, spec))
        return false;
    return !spec->in_place || (spec_fits_in_place(spec) && spec->x.layout == spec->out.layout &&
                               spec->capacity == MAX_CAPACITY);
}

void add_selection_option_cases(struct suite *suite) {
    struct design common = {.levels = {[TYPE] = TYPES,
                                       [SECOND_TYPE] = TYPES,
                                       [OUT_TYPE] = TYPES + 1,
                                       [SHAPE_CLASS] = SHAPE_CLASSES,
                                       [PATTERN] = PATTERNS,
                                       [X_LAYOUT] = LAYOUTS,
                                       [SECOND_LAYOUT] = LAYOUTS,
                                       [OUT_LAYOUT] = BROADCAST,
                                       [X_STORAGE] = STORAGES,
                                       [OUT_STORAGE] = STORAGES + 1},
                            .crossed = OUT_TYPE,
                            .sampled = 2,
                            .pairs_need_full = true,
                            .build = build};
    struct design varying = common;
    varying.levels[DENSITY] = DENSITIES;
    varying.levels[CAPACITY] = CAPACITIES;
    varying.levels[OUT_LAYOUT] = PACKED4;
    add_design(suite, "selection/compact/options", &varying, COMPACT);
    varying.levels[SECOND_TYPE] = varying.levels[SECOND_LAYOUT] = 0;
    varying.levels[OUT_STORAGE] = STORAGES;
    add_design(suite, "selection/runs/options", &varying, RUNS);

    common.levels[FORM] = FORMS;
    struct design gather = common, map = common, search = common;
    gather.levels[SECOND_TYPE] = INTEGER_TYPES;
    gather.levels[AXIS_FORM] = AXIS_FORMS;
    add_design(suite, "selection/gather/options", &gather, GATHER);
    map.levels[SECOND_TYPE] = MAP_OPERANDS;
    map.levels[CHOICE] = MAPS;
    add_design(suite, "selection/map/options", &map, MAP);
    search.levels[CHOICE] = 2;
    add_design(suite, "selection/searchsorted/options", &search, SEARCHSORTED);
}
