/* Every operation with every type, option, class of shape, layout and kind of data. */
#include <math.h>

#include "cover.h"

/* A full run crosses those up to SHAPE_CLASS. */
enum factor {
    TYPE,
    OUT_TYPE,
    FOLD,
    EXCLUSIVE,
    REVERSE,
    INITIAL,
    KEEPDIMS,
    LOG,
    TEMPERATURE,
    MASK_TYPE,
    MASKED_ZERO,
    SHAPE_CLASS,
    AXIS_FORM,
    MASK_FORM,
    DATA,
    X_LAYOUT,
    OUT_LAYOUT,
    X_HOME,
    OUT_HOME,
};

enum axis_form { FROM_START, FROM_END, LEFT_OUT, AXIS_FORMS };
enum mask_form { SAME_SHAPE, ALONG_AXIS, ACROSS_AXIS, SOME_AXES, MASK_FORMS };
/* A kind of memory, in which the tensor is skewed at random, or one of these. */
enum home { ALIGNED = MEMORIES, HOMES, IN_PLACE = HOMES };

/* u8 comes last, since only `copy` takes it. */
static const vkm_dtype types[] = {VKM_U32, VKM_I32, VKM_U64, VKM_I64,
                                  VKM_F16, VKM_F32, VKM_F64, VKM_U8};
enum { INTEGER_TYPES = 4 };
static const vkm_dtype mask_types[] = {VKM_NO_DTYPE, VKM_U8, VKM_F16, VKM_F32, VKM_F64};
static const double temperatures[] = {0, 0.7, 3};

/* The ranges of [outer, length, inner]. */
static const uint64_t shape_classes[][3][2] = {
    {{1, 5}, {0, 0}, {1, 3}},         /* an empty axis */
    {{0, 0}, {1, 5}, {1, 3}},         /* no lines */
    {{1, 300}, {1, 1}, {1, 2}},       /* nothing to fold */
    {{1, 700}, {2, 16}, {1, 1}},      /* short rows */
    {{2, 40}, {17, 1000}, {1, 1}},    /* rows of up to a small tile */
    {{1, 3}, {33000, 40000}, {1, 1}}, /* rows of several tiles on any device */
    {{1, 20}, {2, 60}, {2, 31}},      /* narrow columns */
    {{1, 3}, {2, 60}, {32, 300}},     /* wide columns */
    {{1, 2}, {4100, 9000}, {2, 7}},   /* long narrow columns */
    {{1, 2}, {520, 700}, {32, 70}},   /* long wide columns */
};
enum { NO_DIMS = COUNT(shape_classes), MANY_DIMS, SHAPE_CLASSES };

static void choose_shape(unsigned class, struct random *random, struct spec *spec) {
    struct shape *shape = &spec->shape;
    if (class == MANY_DIMS) {
        shape->ndim = (uint32_t)random_between(random, 4, VKM_MAX_DIMS);
        for (uint32_t d = 0; d < shape->ndim; d++)
            shape->dims[d] = random_between(random, 1, 12 - shape->ndim);
        spec->axis = (int)random_below(random, shape->ndim);
    }
    for (int part = 0; class < NO_DIMS && part < 3; part++) {
        const uint64_t *range = shape_classes[class][part];
        uint64_t length = random_between(random, range[0], range[1]);
        if (length > 8 && one_in(random, 3))
            length -= length % 8; /* for the kernels that load vectors */
        if (part == 1)
            spec->axis = (int)shape->ndim;
        if (part == 1 || length != 1 || one_in(random, 4))
            shape->dims[shape->ndim++] = length;
    }
}

static bool choose_axis(enum axis_form form, struct spec *spec) {
    int ndim = spec->shape.ndim ? (int)spec->shape.ndim : 1;
    spec->has_axis = form != LEFT_OUT && spec->operation != COPY;
    if (form == FROM_END)
        spec->axis -= ndim;
    return form != LEFT_OUT || spec->operation == REDUCE || spec->axis == ndim - 1;
}

static struct place choose_place(unsigned layout, unsigned home, struct random *random) {
    if (home >= ALIGNED)
        return (struct place){.layout = layout, .memory = one_in(random, 3) ? SHARED : RESIDENT};
    return (struct place){layout, home, (unsigned)random_between(random, 1, 7)};
}

static void choose_mask(enum mask_form form, struct random *random, struct spec *spec) {
    uint32_t ndim = spec->shape.ndim;
    uint32_t axis = (uint32_t)(spec->axis < 0 ? spec->axis + (int)ndim : spec->axis);
    for (uint32_t d = 0; d < ndim; d++) {
        bool kept = form == SAME_SHAPE || (form == ALONG_AXIS && d == axis) ||
                    (form == ACROSS_AXIS && d != axis) || (form == SOME_AXES && one_in(random, 2));
        if (kept || spec->mask_shape.ndim || one_in(random, 4))
            spec->mask_shape.dims[spec->mask_shape.ndim++] = kept ? spec->shape.dims[d] : 1;
    }
    unsigned layout = one_in(random, 2) ? DENSE : (unsigned)random_below(random, LAYOUTS);
    spec->mask = choose_place(layout, (unsigned)random_below(random, HOMES), random);
}

/* A value that tells on the result, and that no narrower type could have carried. */
static real choose_initial(const struct spec *spec, struct random *random) {
    vkm_dtype working = spec_working_type(spec);
    if (spec->fold != PROD && one_in(random, 5))
        return 0;
    if (!is_float(working)) {
        uint64_t middle = to_bits(floorl(highest(working) / 4));
        return wrap(working, (is_signed(working) ? 0 - middle : middle) | 1);
    }
    if (spec->data == SPECIAL && one_in(random, 3))
        return one_in(random, 2) ? INFINITY : -INFINITY;
    return spec->data == WHOLE || spec->dtype == VKM_F16 ? -3 : 1.1;
}

static bool can_overwrite(const struct spec *spec) {
    return spec->operation != REDUCE && spec->x.layout == spec->out.layout &&
           vkm_dtype_size(spec->dtype) == vkm_dtype_size(spec_result_type(spec));
}

static bool build(const unsigned *row, struct random *random, struct spec *spec) {
    spec->dtype = types[row[TYPE]];
    spec->out_dtype = row[OUT_TYPE] ? types[row[OUT_TYPE] - 1] : VKM_NO_DTYPE;
    spec->fold = row[FOLD];
    bool float_result = is_float(spec_result_type(spec));
    if (float_result ? spec_gives_index(spec) : spec_gives_float(spec))
        return false;

    spec->exclusive = row[EXCLUSIVE];
    spec->reverse = row[REVERSE];
    spec->keepdims = row[KEEPDIMS];
    spec->log = row[LOG];
    spec->temperature = temperatures[row[TEMPERATURE]];
    spec->mask_dtype = mask_types[row[MASK_TYPE]];
    spec->masked_zero = row[MASKED_ZERO];
    spec->data = row[DATA];
    spec->has_initial = row[INITIAL];
    if (spec->has_initial)
        spec->initial = choose_initial(spec, random);

    spec->x = choose_place(row[X_LAYOUT], row[X_HOME], random);
    spec->out = choose_place(row[OUT_LAYOUT], row[OUT_HOME], random);
    spec->in_place = row[OUT_HOME] == IN_PLACE;
    if (spec->in_place && !can_overwrite(spec))
        return false;

    if (spec->operation == SORT_OFFSET) {
        const uint64_t(*ranges)[2] = shape_classes[row[SHAPE_CLASS]];
        bool rows = ranges[2][1] <= 3;
        const uint64_t *groups = ranges[rows ? 0 : 1], *digits = ranges[rows ? 1 : 2];
        spec->shape = (struct shape){2, {random_between(random, groups[0], groups[1])}};
        spec->shape.dims[1] = random_between(random, digits[0], digits[1]);
        return true;
    }
    choose_shape(row[SHAPE_CLASS], random, spec);
    if (spec->mask_dtype)
        choose_mask(row[MASK_FORM], random, spec);
    return choose_axis(row[AXIS_FORM], spec);
}

static struct design common_design(void) {
    return (struct design){.levels = {[TYPE] = COUNT(types) - 1,
                                      [OUT_TYPE] = COUNT(types),
                                      [SHAPE_CLASS] = SHAPE_CLASSES,
                                      [AXIS_FORM] = AXIS_FORMS,
                                      [DATA] = DATA_KINDS,
                                      [X_LAYOUT] = LAYOUTS,
                                      [OUT_LAYOUT] = BROADCAST,
                                      [X_HOME] = HOMES,
                                      [OUT_HOME] = HOMES + 1},
                           .crossed = SHAPE_CLASS,
                           .build = build};
}

static void add_design(struct suite *suite, const char *group, enum operation operation,
                       const struct design *design) {
    suite_begin(suite, group);
    cover(suite, design, (struct spec){.operation = operation});
}

void add_option_cases(struct suite *suite) {
    struct design scan = common_design();
    scan.levels[FOLD] = SCAN_FOLDS;
    scan.levels[EXCLUSIVE] = scan.levels[REVERSE] = scan.levels[INITIAL] = 2;
    add_design(suite, "options/scan", SCAN, &scan);

    struct design reduce = common_design();
    reduce.levels[FOLD] = FOLDS;
    reduce.levels[KEEPDIMS] = 2;
    reduce.levels[OUT_HOME] = HOMES;
    add_design(suite, "options/reduce", REDUCE, &reduce);

    struct design softmax = common_design();
    softmax.levels[LOG] = softmax.levels[MASKED_ZERO] = 2;
    softmax.levels[TEMPERATURE] = COUNT(temperatures);
    softmax.levels[MASK_TYPE] = COUNT(mask_types);
    softmax.levels[MASK_FORM] = MASK_FORMS;
    add_design(suite, "options/softmax", SOFTMAX, &softmax);

    struct design sort_offset = common_design();
    sort_offset.levels[SHAPE_CLASS] = NO_DIMS;
    sort_offset.levels[AXIS_FORM] = 0;
    /* Nearly every case compiles a kernel. These are the scan's kernels and copies, whose own
     * group has every type and layout, so floats and the rarer layouts wait for a full run. */
    if (!suite->full) {
        sort_offset.levels[TYPE] = INTEGER_TYPES;
        sort_offset.levels[OUT_TYPE] = INTEGER_TYPES + 1;
        sort_offset.levels[X_LAYOUT] = sort_offset.levels[OUT_LAYOUT] = PACKED4 + 1;
    }
    add_design(suite, "options/sort_offset", SORT_OFFSET, &sort_offset);

    struct design copy = common_design();
    copy.levels[TYPE]++;
    copy.levels[OUT_TYPE]++;
    copy.levels[AXIS_FORM] = 0;
    add_design(suite, "options/copy", COPY, &copy);
}
