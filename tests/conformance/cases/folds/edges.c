/* Cases of the folds at the edges of tiles, which may be any power of two, and on odd and random
 * shapes. */
#include "tests/conformance/cases/cases.h"

enum {
    LONGEST_ROW_BITS = 17,    /* four of any device's longest row tiles */
    LONGEST_COLUMN_BITS = 15, /* two of its longest column tiles */
    CASE_ELEMENTS = 300000,   /* keeps the reference quick */
};

static const vkm_dtype float_types[] = {VKM_F16, VKM_BF16, VKM_F32, VKM_F64};
static const enum op_kind operations[] = {SCAN, REDUCE, SOFTMAX};
/* These widths lie on either side of each one to which columns are padded. */
static const uint64_t widths[] = {2, 3, 4, 5, 8, 9, 16, 17, 31, 32, 33, 64, 68};

/* Chooses the type and the options that take a pipeline of their own. */
static struct spec choose_kernel(struct random *random, enum op_kind operation) {
    struct spec spec = {.op = {.kind = operation, .has_axis = true, .axis = 1}};
    spec.op.dtype = operation == SOFTMAX ? PICK(random, float_types) : PICK(random, all_types);
    if (operation == SOFTMAX) {
        spec.op.log = one_in(random, 3);
    } else if (!one_in(random, 3)) {
        spec.op.fold = random_below(random, operation == SCAN ? SCAN_FOLDS : FOLDS);
    }
    spec.op.reverse = operation == SCAN && one_in(random, 2);
    return spec;
}

/* Chooses the data, the placements and the options that take no pipeline of their own. */
static struct spec vary(struct random *random, struct spec spec, struct shape shape) {
    static const enum data data[] = {PLAIN, PLAIN, WHOLE, WHOLE, WHOLE, SPECIAL, EXTREME};
    spec.op.shape = shape;
    spec.data = PICK(random, data);
    spec.op.exclusive = spec.op.kind == SCAN && one_in(random, 2);
    /* Only in a buffer do the guards lie next to what a kernel touches. */
    spec.x.memory = spec.out.memory = one_in(random, 3) ? SHARED : RESIDENT;
    if (one_in(random, 4)) {
        spec.x.skew = (unsigned)random_below(random, 16);
        spec.out.skew = (unsigned)random_below(random, 16);
    }
    spec.in_place = spec_fits_in_place(&spec) && spec.op.kind != SORT_OFFSET && one_in(random, 4);
    return spec;
}

static void add_edge(struct suite *suite, struct spec kernel, unsigned bits, uint64_t inner) {
    struct random *random = &suite->random;
    int64_t size = (int64_t)type_size(kernel.op.dtype), vector = size < 4 ? 16 / size : 4;
    const int64_t offsets[] = {0, -1, 1, -vector, vector};
    for (size_t i = 0; i < COUNT(offsets); i++) {
        int64_t length = (INT64_C(1) << bits) + offsets[i];
        if (length < 1)
            continue;
        /* Short lines are made numerous enough to fill several workgroups and part of another. */
        uint64_t elements = (uint64_t)length * inner;
        uint64_t outer = random_between(random, 1, elements < 40000 ? 3 + 5000 / elements : 2);
        struct shape shape = SHAPE(outer, (uint64_t)length, inner);
        if (kernel.op.kind == SORT_OFFSET)
            shape = SHAPE((uint64_t)length, inner);
        (i ? suite_add_sibling : suite_add)(suite, check_spec, vary(random, kernel, shape));
    }
}

static bool is_quick(unsigned bits, uint64_t inner) {
    return inner << bits <= CASE_ELEMENTS;
}

static void add_edges(struct suite *suite, const char *group, enum op_kind operation) {
    struct random *random = &suite->random;
    suite_begin(suite, group);
    suite->optional = true;
    for (unsigned bits = 1; bits <= LONGEST_ROW_BITS; bits++)
        for (int i = 0; i < (suite->full ? 8 : 1); i++)
            add_edge(suite, choose_kernel(random, operation), bits, 1);
    for (unsigned bits = 1; bits <= LONGEST_COLUMN_BITS; bits++) {
        uint64_t chosen = PICK(random, widths);
        while (!is_quick(bits, chosen))
            chosen = PICK(random, widths);
        for (size_t i = 0; i < COUNT(widths); i++)
            if (suite->full ? is_quick(bits, widths[i]) : widths[i] == chosen)
                add_edge(suite, choose_kernel(random, operation), bits, widths[i]);
    }
}

static void add_sort_offset_edges(struct suite *suite) {
    static const uint64_t digits[] = {1, 2, 16, 17, 256, 1025};
    struct spec kernel = {.op = {.kind = SORT_OFFSET, .dtype = VKM_U32}};
    suite_begin(suite, "edges/sort_offset");
    suite->optional = true;
    for (unsigned bits = 1; bits <= LONGEST_COLUMN_BITS; bits++)
        for (size_t i = 0; i < COUNT(digits); i++)
            if (is_quick(bits, digits[i]) && (suite->full || one_in(&suite->random, 8)))
                add_edge(suite, kernel, bits, digits[i]);
}

/* Adds lines so long that the totals of their tiles fill several tiles, or several windows of a
 * single-pass scan; and more lines than one dimension of a dispatch has workgroups. */
static void add_deep_cases(struct suite *suite) {
    const struct shape shapes[] = {SHAPE(1, (1 << 20) + 1029, 1), SHAPE(1, (1 << 18) + 515, 2),
                                   SHAPE(2, 4099, 33), SHAPE(70001, 3, 2)};
    const struct shape larger[] = {SHAPE(3, (1 << 21) + 4, 1), SHAPE(1, 66001, 36),
                                   SHAPE(66001, 130, 1), SHAPE(1, 2, 2200001)};
    struct random *random = &suite->random;
    suite_begin(suite, "deep");
    for (size_t i = 0; i < COUNT(operations); i++) {
        for (size_t s = 0; s < COUNT(shapes) * (suite->full ? 4 : 1); s++) {
            suite->optional = s > 0;
            suite_add(
                suite, check_spec,
                vary(random, choose_kernel(random, operations[i]), shapes[s % COUNT(shapes)]));
        }
        for (size_t s = 0; suite->full && s < COUNT(larger); s++)
            suite_add(suite, check_spec,
                      vary(random, choose_kernel(random, operations[i]), larger[s]));
    }
}

/* Adds rows of many tiles, whose workgroups wait for each other in a single-pass scan. */
static void add_long_scans(struct suite *suite) {
    const struct shape shapes[] = {SHAPE(1, 5000), SHAPE(7, 70001), SHAPE(1, 300004),
                                   SHAPE(2, 140000)};
    struct random *random = &suite->random;
    suite_begin(suite, "long-scan");
    for (enum fold fold = SUM; fold < SCAN_FOLDS; fold++) {
        for (size_t t = 0; t < TYPES; t++) {
            if (!suite->full && t % SCAN_FOLDS != fold)
                continue;
            struct spec kernel = choose_kernel(random, SCAN);
            kernel.op.fold = fold;
            kernel.op.dtype = all_types[t];
            /* Every sample has a sum of u32, and each fold on one type of float. */
            suite->optional = t != 0 && t != INTEGER_TYPES + fold;
            for (size_t s = 0; s < COUNT(shapes); s++)
                (s ? suite_add_sibling : suite_add)(suite, check_spec,
                                                    vary(random, kernel, shapes[s]));
        }
    }
    if (suite->full) { /* past a window of 1,024 tiles of 32,768 */
        struct spec spec = {
            .op = {.dtype = VKM_F32, .shape = SHAPE((1 << 25) + 100004), .reverse = true}};
        suite_add(suite, check_spec, spec);
    }
}

/* Each random shape is folded along every one of its axes. */
static void add_random_shapes(struct suite *suite) {
    struct random *random = &suite->random;
    suite_begin(suite, "shapes");
    suite->optional = true;
    for (uint32_t i = 0; i < VKM_MAX_DIMS * (suite->full ? 12 : 1); i++) {
        struct shape shape = {.ndim = i % VKM_MAX_DIMS + 1};
        for (uint32_t d = 0; d < shape.ndim; d++)
            shape.dims[d] = 1;
        for (uint64_t elements = random_between(random, 100, 20000);
             shape_count(&shape) < elements;) {
            uint64_t *length = &shape.dims[random_below(random, shape.ndim)];
            *length += random_between(random, 1, *length);
        }
        for (int axis = 0; axis < (int)shape.ndim; axis++) {
            struct spec spec = vary(random, choose_kernel(random, PICK(random, operations)), shape);
            spec.op.axis = one_in(random, 2) ? axis : axis - (int)shape.ndim;
            suite_add(suite, check_spec, spec);
        }
    }
}

/* Several elements share a word, so odd lengths and offsets put lines' ends inside words. */
static void add_narrow_shapes(struct suite *suite, struct spec kernel) {
    static const uint64_t classes[][3] = {{1, 250000, 1}, {3, 40000, 1},  {40, 1500, 1},
                                          {300, 100, 1},  {4000, 10, 1},  {1, 30000, 5},
                                          {30, 50, 14},   {1, 2000, 100}, {2, 10, 3000}};
    struct random *random = &suite->random;
    for (size_t c = 0; c < COUNT(classes); c++) {
        struct shape shape = {.ndim = 3};
        for (int d = 0; d < 3; d++)
            shape.dims[d] = random_between(random, classes[c][d] / 2, classes[c][d]) | 1;
        struct spec spec = vary(random, kernel, shape);
        spec.x.skew = (unsigned)random_between(random, 1, 15);
        spec.out.skew = (unsigned)random_between(random, 1, 15);
        suite_add(suite, check_spec, spec);
    }
}

static void add_narrow_cases(struct suite *suite, const char *group, enum op_kind operation,
                             unsigned folds) {
    static const vkm_dtype types[] = {VKM_U8, VKM_I8, VKM_U16, VKM_I16, VKM_F16, VKM_BF16};
    struct random *random = &suite->random;
    suite_begin(suite, group);
    suite->optional = true;
    for (size_t t = 0; t < COUNT(types); t++) {
        for (enum fold fold = SUM; fold < (suite->full ? folds : 1); fold++) {
            struct spec kernel = choose_kernel(random, operation);
            kernel.op.dtype = types[t];
            if (suite->full)
                kernel.op.fold = fold;
            add_narrow_shapes(suite, kernel);
            /* This is the other width of result: 32 bits from a float, and the input's from an
             * integer. */
            kernel.op.out_dtype =
                is_float(types[t]) || op_gives_float(&kernel.op) ? VKM_F32 : types[t];
            if (suite->full && fold == SUM)
                add_narrow_shapes(suite, kernel);
        }
    }
}

void add_edge_cases(struct suite *suite) {
    add_edges(suite, "edges/scan", SCAN);
    add_edges(suite, "edges/reduce", REDUCE);
    add_edges(suite, "edges/softmax", SOFTMAX);
    add_sort_offset_edges(suite);
    add_deep_cases(suite);
    add_long_scans(suite);
    add_random_shapes(suite);
    add_narrow_cases(suite, "narrow/scan", SCAN, SCAN_FOLDS);
    add_narrow_cases(suite, "narrow/reduce", REDUCE, FOLDS);
    add_narrow_cases(suite, "narrow/softmax", SOFTMAX, 1);
}
