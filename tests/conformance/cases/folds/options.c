/* Cases of the folds and copy with every type, option, class of shape, layout and kind of data. */
#include <math.h>

#include "tests/conformance/cases/cases.h"
#include "tests/conformance/cases/factors.h"
#include "tests/conformance/cases/pairwise.h"

/* A full run has every combination of the factors before SHAPE_CLASS. */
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
    X_STORAGE,
    OUT_STORAGE,
};

enum mask_form { SAME_SHAPE, ALONG_AXIS, ACROSS_AXIS, SOME_AXES, MASK_FORMS };

static const vkm_dtype mask_types[] = {VKM_NO_DTYPE, VKM_U8, VKM_F16, VKM_BF16, VKM_F32, VKM_F64};
static const double temperatures[] = {0, 0.7, 3};

static void choose_mask(enum mask_form form, struct random *random, struct spec *spec) {
    uint32_t ndim = spec->op.shape.ndim;
    uint32_t axis = (uint32_t)(spec->op.axis < 0 ? spec->op.axis + (int)ndim : spec->op.axis);
    for (uint32_t d = 0; d < ndim; d++) {
        bool kept = form == SAME_SHAPE || (form == ALONG_AXIS && d == axis) ||
                    (form == ACROSS_AXIS && d != axis) || (form == SOME_AXES && one_in(random, 2));
        if (kept || spec->op.second.shape.ndim || one_in(random, 4))
            spec->op.second.shape.dims[spec->op.second.shape.ndim++] =
                kept ? spec->op.shape.dims[d] : 1;
    }
    unsigned layout = one_in(random, 2) ? DENSE : (unsigned)random_below(random, LAYOUTS);
    spec->second = choose_placement(layout, (unsigned)random_below(random, STORAGES), random);
}

/* Returns an initial value that changes the result, and that no narrower type could
 * have carried. */
static real choose_initial(const struct spec *spec, struct random *random) {
    vkm_dtype working = op_working_type(&spec->op);
    if (spec->op.fold != PROD && one_in(random, 5))
        return 0;
    if (!is_float(working)) {
        uint64_t middle = to_bits(floorl(highest(working) / 4));
        return wrap(working, (is_signed(working) ? 0 - middle : middle) | 1);
    }
    if (spec->data == SPECIAL && one_in(random, 3))
        return one_in(random, 2) ? INFINITY : -INFINITY;
    return spec->data == WHOLE || is_short_float(spec->op.dtype) ? -3 : 1.1;
}

static bool build(const unsigned *row, struct random *random, struct spec *spec) {
    spec->op.dtype = all_types[row[TYPE]];
    spec->op.out_dtype = row[OUT_TYPE] ? all_types[row[OUT_TYPE] - 1] : VKM_NO_DTYPE;
    spec->op.fold = row[FOLD];
    if (!op_integer_type_is_valid(&spec->op) ||
        (op_gives_float(&spec->op) && !is_float(op_result_type(&spec->op))))
        return false;

    spec->op.exclusive = row[EXCLUSIVE];
    spec->op.reverse = row[REVERSE];
    spec->op.keepdims = row[KEEPDIMS];
    spec->op.log = row[LOG];
    spec->op.temperature = temperatures[row[TEMPERATURE]];
    spec->op.second.dtype = mask_types[row[MASK_TYPE]];
    spec->op.masked_zero = row[MASKED_ZERO];
    spec->data = row[DATA];
    spec->op.has_initial = row[INITIAL];
    if (spec->op.has_initial)
        spec->op.initial = choose_initial(spec, random);

    spec->x = choose_placement(row[X_LAYOUT], row[X_STORAGE], random);
    spec->out = choose_placement(row[OUT_LAYOUT], row[OUT_STORAGE], random);
    spec->in_place = row[OUT_STORAGE] == IN_PLACE;
    if (spec->in_place && (!spec_fits_in_place(spec) || spec->x.layout != spec->out.layout))
        return false;

    if (spec->op.kind == SORT_OFFSET) {
        const uint64_t(*ranges)[2] = shape_classes[row[SHAPE_CLASS]];
        bool rows = ranges[2][1] <= 3;
        const uint64_t *groups = ranges[rows ? 0 : 1], *digits = ranges[rows ? 1 : 2];
        spec->op.shape = (struct shape){2, {random_between(random, groups[0], groups[1])}};
        spec->op.shape.dims[1] = random_between(random, digits[0], digits[1]);
        return true;
    }
    if (spec->op.segments.dtype)
        choose_segments(row[SHAPE_CLASS] % SEGMENTATIONS, random, spec);
    else
        choose_shape(row[SHAPE_CLASS], random, spec);
    if (spec->op.second.dtype)
        choose_mask(row[MASK_FORM], random, spec);
    return choose_axis(row[AXIS_FORM], spec);
}

static struct design common_design(void) {
    return (struct design){.levels = {[TYPE] = TYPES,
                                      [OUT_TYPE] = TYPES + 1,
                                      [SHAPE_CLASS] = SHAPE_CLASSES,
                                      [AXIS_FORM] = AXIS_FORMS,
                                      [DATA] = DATA_KINDS,
                                      [X_LAYOUT] = LAYOUTS,
                                      [OUT_LAYOUT] = BROADCAST,
                                      [X_STORAGE] = STORAGES,
                                      [OUT_STORAGE] = STORAGES + 1},
                           .crossed = SHAPE_CLASS,
                           .build = build};
}

void add_option_cases(struct suite *suite) {
    struct design scan = common_design();
    scan.levels[FOLD] = SCAN_FOLDS;
    scan.levels[EXCLUSIVE] = scan.levels[REVERSE] = scan.levels[INITIAL] = 2;
    add_design(suite, "options/scan", &scan, SCAN);
    add_segmented_design(suite, "segments/scan/options", &scan, SCAN);

    struct design reduce = common_design();
    reduce.levels[FOLD] = FOLDS;
    reduce.levels[KEEPDIMS] = 2;
    reduce.levels[OUT_STORAGE] = STORAGES;
    add_design(suite, "options/reduce", &reduce, REDUCE);
    add_segmented_design(suite, "segments/reduce/options", &reduce, REDUCE);

    struct design softmax = common_design();
    softmax.levels[LOG] = softmax.levels[MASKED_ZERO] = 2;
    softmax.levels[TEMPERATURE] = COUNT(temperatures);
    softmax.levels[MASK_TYPE] = COUNT(mask_types);
    softmax.levels[MASK_FORM] = MASK_FORMS;
    add_design(suite, "options/softmax", &softmax, SOFTMAX);
    add_segmented_design(suite, "segments/softmax/options", &softmax, SOFTMAX);

    struct design sort_offset = common_design();
    sort_offset.levels[SHAPE_CLASS] = NO_DIMS;
    sort_offset.levels[AXIS_FORM] = 0;
    sort_offset.sampled = 4;
    /* Nearly every case compiles a kernel. These are the scan's kernels and copies, whose own
     * group has every type and layout, so floats and the rarer layouts wait for a full run. */
    if (!suite->full) {
        sort_offset.levels[TYPE] = INTEGER_TYPES;
        sort_offset.levels[OUT_TYPE] = INTEGER_TYPES + 1;
        sort_offset.levels[X_LAYOUT] = sort_offset.levels[OUT_LAYOUT] = PACKED4 + 1;
    }
    add_design(suite, "options/sort_offset", &sort_offset, SORT_OFFSET);

    struct design copy = common_design();
    copy.levels[AXIS_FORM] = 0;
    add_design(suite, "options/copy", &copy, COPY);
}
