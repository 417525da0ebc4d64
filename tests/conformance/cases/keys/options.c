/* Cases of sort, topk and histogram with every type, option, output, class of shape and layout. */
#include "tests/conformance/cases/cases.h"
#include "tests/conformance/cases/factors.h"
#include "tests/conformance/cases/pairwise.h"

/* A full run has every combination of the factors before OUT_TYPE. */
enum factor {
    TYPE,
    ASKED,
    VALUES_SIZE,
    OUT_TYPE,
    DESCENDING,
    BITS,
    AMOUNT, /* of keys chosen, or of bins */
    TILE,
    SHAPE_CLASS,
    AXIS_FORM,
    PATTERN,
    X_LAYOUT,
    OUT_LAYOUT,
    X_STORAGE,
    OUT_STORAGE,
    VALUES_STORAGE,
};

/* The outputs that a sort asks for besides the values, which are an output whenever they are an
 * input. */
enum asked { ONLY_KEYS, ONLY_INDICES, BOTH, NEITHER, ASKED_FORMS };
enum amount { NONE, ONE, SOME, THIRD, MOST, ALL, AMOUNTS };
enum { VALUE_SIZES = 5, TILE_FORMS = 3, WIDEST_DIGIT = 14 };

/* Level 0 is no values, and the others are of 1, 2, 4 and 8 bytes. */
static vkm_dtype choose_values(unsigned level, struct random *random) {
    vkm_dtype type = VKM_NO_DTYPE;
    while (level && type_size(type) != 1U << (level - 1))
        type = PICK(random, all_types);
    return type;
}

static bool choose_types(const unsigned *row, struct random *random, struct spec *spec) {
    spec->op.dtype = all_types[row[TYPE]];
    spec->op.out_dtype = row[OUT_TYPE] ? all_types[row[OUT_TYPE] - 1] : VKM_NO_DTYPE;
    spec->op.second.dtype = choose_values(row[VALUES_SIZE], random);
    spec->op.indices = row[ASKED] == ONLY_INDICES || row[ASKED] == BOTH;
    spec->op.without_keys = row[ASKED] == ONLY_INDICES || row[ASKED] == NEITHER;
    if (row[ASKED] == NEITHER)
        return spec->op.second.dtype && !spec->op.out_dtype;
    return op_integer_type_is_valid(&spec->op);
}

static void choose_k(enum amount amount, struct random *random, struct spec *spec) {
    uint64_t length = op_lines(&spec->op).length;
    const uint64_t ks[AMOUNTS] = {
        0, 1, random_between(random, 2, 64), length / 3, length - length / 4, length};
    spec->op.k = ks[amount] < length ? ks[amount] : length;
}

static void choose_bins(const unsigned *row, struct random *random, struct spec *spec) {
    static const uint64_t most_bins[AMOUNTS] = {1, 16, 256, 2000, 8192, 20000};
    uint64_t count = shape_count(&spec->op.shape);
    if (!spec->op.bits.high)
        spec->op.bins =
            random_between(random, most_bins[row[AMOUNT]] / 2 + 1, most_bins[row[AMOUNT]]);
    if (row[TILE])
        spec->op.tile = count / (row[TILE] == 1 ? 2 : 23) + 1;
}

static bool choose_placements(const unsigned *row, struct random *random, struct spec *spec) {
    spec->x = choose_placement(row[X_LAYOUT], row[X_STORAGE], random);
    spec->out = spec->indices_out = choose_placement(row[OUT_LAYOUT], row[OUT_STORAGE], random);
    if (row[ASKED] == BOTH)
        spec->indices_out =
            any_placement(random, BROADCAST, (unsigned)random_below(random, STORAGES));
    spec->second = any_placement(random, LAYOUTS, (unsigned)random_below(random, STORAGES));
    spec->values_out = any_placement(random, BROADCAST, row[VALUES_STORAGE]);
    spec->values_in_place = row[VALUES_STORAGE] == IN_PLACE;
    if (spec->values_in_place && (!spec->op.second.dtype || spec->second.layout == BROADCAST))
        return false;
    spec->in_place = row[OUT_STORAGE] == IN_PLACE;
    return !spec->in_place || (spec->x.layout == spec->out.layout && spec_fits_in_place(spec) &&
                               (spec->op.kind == SORT || row[AMOUNT] == ALL));
}

static bool build(const unsigned *row, struct random *random, struct spec *spec) {
    if (!choose_types(row, random, spec) || (row[BITS] && is_signed(spec->op.dtype)))
        return false;
    spec->op.descending = row[DESCENDING];
    spec->pattern = row[PATTERN];
    if (row[BITS])
        spec->op.bits =
            choose_bits(random, spec->op.dtype, spec->op.kind == SORT ? 64 : WIDEST_DIGIT);
    if (spec->op.segments.dtype)
        choose_segments(row[SHAPE_CLASS] % SEGMENTATIONS, random, spec);
    else
        choose_shape(row[SHAPE_CLASS], random, spec);
    if (spec->op.kind == HISTOGRAM)
        choose_bins(row, random, spec);
    else if (!choose_axis(row[AXIS_FORM], spec))
        return false;
    if (spec->op.kind == TOPK) {
        if (spec->op.shape.ndim == 0) /* it has no axis to give the length k */
            return false;
        choose_k(row[AMOUNT], random, spec);
    }
    return choose_placements(row, random, spec);
}

void add_key_option_cases(struct suite *suite) {
    struct design common = {.levels = {[TYPE] = TYPES,
                                       [OUT_TYPE] = TYPES + 1,
                                       [SHAPE_CLASS] = SHAPE_CLASSES,
                                       [PATTERN] = PATTERNS,
                                       [X_LAYOUT] = LAYOUTS,
                                       [OUT_LAYOUT] = BROADCAST,
                                       [X_STORAGE] = STORAGES,
                                       [OUT_STORAGE] = STORAGES},
                            .crossed = OUT_TYPE,
                            .build = build};
    struct design histogram = common;
    histogram.levels[TYPE] = INTEGER_TYPES;
    histogram.levels[BITS] = 2;
    histogram.levels[AMOUNT] = AMOUNTS;
    histogram.levels[TILE] = TILE_FORMS;
    add_design(suite, "histogram/options", &histogram, HISTOGRAM);

    common.levels[DESCENDING] = 2;
    common.levels[AXIS_FORM] = AXIS_FORMS;
    common.levels[OUT_STORAGE] = STORAGES + 1;
    struct design sort = common, topk = common;
    sort.levels[ASKED] = ASKED_FORMS;
    sort.levels[VALUES_SIZE] = VALUE_SIZES;
    sort.levels[BITS] = 2;
    sort.levels[VALUES_STORAGE] = STORAGES + 1;
    add_design(suite, "sort/options", &sort, SORT);
    add_segmented_design(suite, "segments/sort/options", &sort, SORT);

    /* A sample needs few cases of topk, which shares its order of keys, its layouts and its
     * costliest kernels with sort. */
    topk.sampled = 4;
    topk.levels[ASKED] = NEITHER;
    topk.levels[AMOUNT] = AMOUNTS;
    add_design(suite, "topk/options", &topk, TOPK);
}
