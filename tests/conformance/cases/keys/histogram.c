/* Cases of histogram with few and many bins, whole and by tiles, and of values outside the bins. */
#include "tests/conformance/cases/cases.h"
#include "tests/conformance/cases/factors.h"
#include "tests/conformance/cases/keys/tile_sizes.h"

/* Each op of this table takes pipelines of its own. A sample has the first few. */
enum { USUAL_KERNELS = 3 };
static const struct op kernels[] = {
    {.dtype = VKM_U32}, {.dtype = VKM_I64, .out_dtype = VKM_U32},
    {.dtype = VKM_I8},  {.dtype = VKM_U8, .out_dtype = VKM_I32},
    {.dtype = VKM_U16}, {.dtype = VKM_I16, .out_dtype = VKM_U64},
    {.dtype = VKM_I32}, {.dtype = VKM_U64},
};

enum { LONG_INPUT = 70001 }; /* several workgroups' share on any device */

static struct spec vary(struct suite *suite, size_t kernel, uint64_t count, uint64_t bins) {
    struct spec spec = {.op = kernels[kernel]};
    spec.op.kind = HISTOGRAM;
    spec.op.bins = bins;
    return vary_keys_and_placements(&suite->random, spec, SHAPE(count));
}

/* Adds bins on either side of each number of counters that a workgroup's memory might hold. */
static void add_bins(struct suite *suite, size_t kernel) {
    static const uint64_t bins[] = {1,    2,    3,    255,  256,  257,  1024,  1025,  2048,
                                    2049, 4096, 4097, 8191, 8192, 8193, 65536, 300007};
    for (size_t i = 0; i < COUNT(bins); i++) {
        struct spec spec = vary(suite, kernel, LONG_INPUT, bins[i]);
        spec.pattern = i % 2 ? RANDOM : ENDS;
        suite_add_optional(suite, check_spec, spec, i % USUAL_KERNELS != kernel);
        suite_add_sibling(suite, check_spec, vary(suite, kernel, i % 3, bins[i]));
    }
}

static void add_patterns(struct suite *suite, size_t kernel) {
    for (enum pattern pattern = RANDOM; pattern < PATTERNS; pattern++) {
        struct spec spec = vary(suite, kernel, LONG_INPUT, 100);
        spec.pattern = pattern;
        suite_add_optional(suite, check_spec, spec, kernel > 0);
        spec.op.bins = 10007;
        suite_add_optional(suite, check_spec, spec, kernel > 0);
    }
}

static void add_lengths(struct suite *suite, size_t kernel) {
    struct tile_sizes tiles = sort_tile_sizes();
    for (size_t t = 0; t < tiles.count; t++)
        for (uint64_t count = tiles.sizes[t] - 1; count <= tiles.sizes[t] + 1; count++)
            suite_add_sibling(suite, check_spec, vary(suite, kernel, count, 16));
    if (suite->full)
        suite_add_sibling(suite, check_spec, vary(suite, kernel, (1 << 23) + 77, 256));
}

static void add_tiles(struct suite *suite, size_t kernel) {
    static const struct {
        uint64_t count, tile, bins;
    } cases[] = {
        {0, 5, 4},
        {1, 1, 1},
        {5, 6, 3},
        {LONG_INPUT, 1, 2}, /* more rows than one dimension of a dispatch has workgroups */
        {1000, 3, 17},
        {1000, 7, 8193},
        {64 * 256, 256, 16},
        {64 * 256 + 1, 256, 16},
        {5 * 4096 - 1, 4096, 256},
        {LONG_INPUT, 1000, 256},
        {LONG_INPUT, 4097, 9001},
        {LONG_INPUT, LONG_INPUT - 1, 100},
        {LONG_INPUT, LONG_INPUT, 100},
        {2 * LONG_INPUT + 9, LONG_INPUT, 20000},
        {LONG_INPUT, (UINT64_C(1) << 32) + 2, 5},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct spec spec = vary(suite, kernel, cases[i].count, cases[i].bins);
        spec.op.tile = cases[i].tile;
        suite_add_sibling(suite, check_spec, spec);
    }
}

static void add_digits(struct suite *suite, size_t kernel) {
    static const struct bits ranges[] = {{0, 1},   {4, 8},   {0, 8},   {3, 14},  {0, 16}, {24, 32},
                                         {31, 32}, {14, 32}, {29, 37}, {32, 36}, {50, 64}};
    vkm_dtype type = kernels[kernel].dtype;
    for (size_t i = 0; !is_signed(type) && i < COUNT(ranges) && ranges[i].high <= type_bits(type);
         i++) {
        struct spec spec = vary(suite, kernel, 20011, 0);
        spec.op.bits = ranges[i];
        suite_add_sibling(suite, check_spec, spec);
        spec.op.tile = 7001;
        suite_add_sibling(suite, check_spec, spec);
    }
}

/* A value outside the bins fails its own job, and not the next. */
static bool check_outlier(struct run *run, const struct spec *spec) {
    struct spec valid = *spec;
    valid.outlier = 0;
    return check_spec(run, spec) && check_spec(run, &valid);
}

static void add_outliers(struct suite *suite, size_t kernel) {
    static const uint64_t bins[] = {100, 300, 10007};
    vkm_dtype type = kernels[kernel].dtype;
    for (size_t b = 0; b < COUNT(bins); b++) {
        /* Without its sign or its upper half, each of the last three would be in a bin. */
        const real outliers[] = {bins[b], highest(type), -1, lowest(type), 0x1p32L + 1};
        for (size_t i = 0; i < COUNT(outliers); i++) {
            real outlier = outliers[i];
            if (outlier < lowest(type) || outlier > highest(type) ||
                (outlier >= 0 && outlier < bins[b]))
                continue;
            struct spec spec = vary(suite, kernel, one_in(&suite->random, 2) ? 9 : 20011, bins[b]);
            spec.outlier = outlier;
            spec.op.tile = one_in(&suite->random, 3) ? 5000 : 0;
            spec.out.memory = random_below(&suite->random, MEMORIES);
            suite_add_sibling(suite, check_outlier, spec);
        }
    }
}

/* Counts must start from zero, whatever their memory held: poison, or the input itself. */
static void add_leftovers(struct suite *suite, size_t kernel) {
    static const uint64_t bins[] = {100, 10007};
    for (size_t i = 0; i < COUNT(bins); i++) {
        struct spec spec = vary(suite, kernel, 20011, bins[i]);
        spec.out.memory = ORDINARY;
        suite_add_sibling(suite, check_after_poison, spec);
        spec.op.shape = SHAPE(bins[i]);
        spec.in_place = true;
        if (spec_fits_in_place(&spec))
            suite_add_sibling(suite, check_spec, spec);
    }
}

void add_histogram_cases(struct suite *suite) {
    static const struct kernel_group groups[] = {
        {"histogram/bins", add_bins},           {"histogram/patterns", add_patterns},
        {"histogram/lengths", add_lengths},     {"histogram/tiles", add_tiles},
        {"histogram/digits", add_digits},       {"histogram/strays", add_outliers},
        {"histogram/leftovers", add_leftovers}, {0}};
    suite_add_kernels(suite, groups, USUAL_KERNELS, COUNT(kernels));
}
