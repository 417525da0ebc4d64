/* Cases of scan, reduce, softmax and sort on every way of dividing a vector into segments, and on
 * bad offsets. */
#include "tests/conformance/cases/cases.h"
#include "tests/conformance/cases/factors.h"
#include "tests/conformance/cases/keys/tile_sizes.h"

/* Each op of these tables takes pipelines of its own. A sample has the first few of each. */
static const struct op scans[] = {
    {.dtype = VKM_F32, .segments.dtype = VKM_I64},
    {.dtype = VKM_U32, .reverse = true, .segments.dtype = VKM_U32},
    {.dtype = VKM_I64, .segments.dtype = VKM_I64},
    {.dtype = VKM_F32, .fold = PROD, .reverse = true, .segments.dtype = VKM_I64},
    {.dtype = VKM_F16, .fold = MAX, .segments.dtype = VKM_I32},
    {.dtype = VKM_U8, .segments.dtype = VKM_I64},
    {.dtype = VKM_F64, .fold = MIN, .reverse = true, .segments.dtype = VKM_I64},
};
static const struct op reductions[] = {
    {.dtype = VKM_F32, .segments.dtype = VKM_I64},
    {.dtype = VKM_F32, .fold = ARGMAX, .segments.dtype = VKM_I64},
    {.dtype = VKM_I64, .fold = MIN, .segments.dtype = VKM_U32},
    {.dtype = VKM_F32, .fold = LOGSUMEXP, .segments.dtype = VKM_I64},
    {.dtype = VKM_I16, .fold = MEAN, .segments.dtype = VKM_I64},
    {.dtype = VKM_U32, .segments.dtype = VKM_I32},
    {.dtype = VKM_F64, .fold = PROD, .segments.dtype = VKM_I64},
    {.dtype = VKM_BF16, .fold = MAX, .segments.dtype = VKM_I64},
    {.dtype = VKM_U64, .fold = ARGMIN, .out_dtype = VKM_I32, .segments.dtype = VKM_I64},
};
static const struct op softmaxes[] = {
    {.dtype = VKM_F32, .segments.dtype = VKM_I64},
    {.dtype = VKM_F16, .log = true, .second.dtype = VKM_U8, .segments.dtype = VKM_U32},
    {.dtype = VKM_F64, .second.dtype = VKM_F32, .segments.dtype = VKM_I64},
};
static const struct op sorts[] = {
    {.dtype = VKM_F32, .indices = true, .segments.dtype = VKM_I64},
    {.dtype = VKM_U32, .second.dtype = VKM_U32, .segments.dtype = VKM_U32},
    {.dtype = VKM_U32, .segments.dtype = VKM_I64},
    {.dtype = VKM_U64, .second.dtype = VKM_I64, .segments.dtype = VKM_I64},
    {.dtype = VKM_U8, .second.dtype = VKM_I16, .indices = true, .segments.dtype = VKM_I32},
};

/* A vector of `length` elements in `count` segments. */
struct split {
    uint64_t count, length;
    enum segmentation segmentation;
};

static const struct split splits[] = {
    {0, 0, EVEN},
    {1, 0, EVEN},
    {9000, 0, EVEN},
    {1, 1, EVEN},
    {1, 37, EVEN},
    {1, 40001, EVEN},
    {9000, 9000, EVEN},
    {3000, 12000, EVEN},
    {9000, 700, ANYWHERE},
    {4000, 12000, ANYWHERE},
    {500, 20000, ANYWHERE},
    {40, 30000, ANYWHERE},
    {3, 100000, ANYWHERE},
    {2000, 40000, POWER_LAW},
    {10000, 9000, EMPTY_START},
    {10000, 9000, EMPTY_MIDDLE},
    {10000, 9000, EMPTY_END},
    {80, 50000, LONG_AND_SHORT},
    {900, 30000, LONG_AND_SHORT},
};
/* The carries of these splits take two levels on a GPU, and three on a CPU. */
static const struct split large_splits[] = {
    {3, 2100000, ANYWHERE}, {50000, 2100000, POWER_LAW}, {1200000, 900000, EMPTY_MIDDLE}};
/* A segmented fold divides its work by the count of elements plus ends of segments. These are the
 * counts in a CPU's stretch, in a GPU's stretch, and in a GPU's workgroup. */
static const uint64_t fold_tiles[] = {256, 1024, 4096};

static struct spec vary(struct suite *suite, struct spec spec, struct split split) {
    static const double temperatures[] = {0, 0.7, 3};
    struct random *random = &suite->random;
    spec = vary_keys_and_placements(random, spec, SHAPE(split.length));
    spec.op.segments.shape = SHAPE(split.count + 1);
    spec.segmentation = split.segmentation;
    spec.op.second.shape = spec.op.shape;
    spec.data = one_in(random, 2) ? PLAIN : random_below(random, DATA_KINDS);
    spec.op.exclusive = spec.op.kind == SCAN && one_in(random, 2);
    spec.op.has_initial = spec.op.kind == SCAN && one_in(random, 3);
    spec.op.initial = 3;
    spec.op.masked_zero = spec.op.kind == SOFTMAX && one_in(random, 2);
    spec.op.temperature = spec.op.kind == SOFTMAX ? PICK(random, temperatures) : 0;
    spec.in_place = spec_fits_in_place(&spec) && one_in(random, 4);
    spec.values_in_place = spec.op.kind == SORT && spec.op.second.dtype && one_in(random, 4);
    if (spec.op.kind == SORT && !is_signed(spec.op.dtype) && one_in(random, 4))
        spec.op.bits = choose_bits(random, spec.op.dtype, type_bits(spec.op.dtype));
    return spec;
}

static void add_split(struct suite *suite, const struct spec *kernel, struct split split,
                      bool optional) {
    suite_add_optional(suite, check_spec, vary(suite, *kernel, split), optional);
}

/* Adds segments of the length `edge` and of one either side, each alone and all mixed. */
static void add_around(struct suite *suite, const struct spec *kernel, uint64_t edge,
                       bool optional) {
    uint64_t count = 8000 / edge + 3;
    for (uint64_t length = edge - 1; length <= edge + 1; length++)
        add_split(suite, kernel, (struct split){count, count * length, EVEN}, true);
    add_split(suite, kernel, (struct split){2 * count, 2 * count * edge, NEARLY_EVEN}, optional);
}

static void add_tile_edges(struct suite *suite, const struct spec *kernel) {
    struct tile_sizes tiles = sort_tile_sizes();
    for (size_t t = 0; kernel->op.kind == SORT && t < tiles.count; t++)
        add_around(suite, kernel, tiles.sizes[t], is_gpu_tile(tiles.sizes[t]));
    for (size_t t = 0; kernel->op.kind != SORT && t < COUNT(fold_tiles); t++) {
        add_around(suite, kernel, fold_tiles[t] - 1, t > 0);
        for (uint64_t merged = fold_tiles[t] - 1; merged <= fold_tiles[t] + 1; merged++) {
            add_split(suite, kernel, (struct split){1, merged - 1, EVEN}, t > 0);
            add_split(suite, kernel, (struct split){50, fold_tiles[t] + merged - 50, ANYWHERE},
                      t > 0);
        }
    }
}

static void add_flaws(struct suite *suite, const struct spec *kernel) {
    static const struct split sizes[] = {{7, 90, EVEN}, {9000, 50000, EVEN}, {5, 30000, EVEN}};
    for (enum flaw flaw = LATE_START; flaw <= ALL_ONES; flaw++) {
        for (size_t i = 0; i < COUNT(sizes); i++) {
            struct spec spec = vary(suite, *kernel, sizes[i]);
            spec.flaw = flaw;
            spec.in_place = spec_fits_in_place(&spec) && (flaw + i) % 2;
            if (flaw >= NEGATIVE && flaw != JUST_PAST)
                spec.op.segments.dtype = flaw == ALL_ONES ? VKM_U32 : VKM_I64;
            suite_add_optional(suite, check_flaw, spec, i != flaw % COUNT(sizes));
        }
    }
}

static void add_batches_and_leftovers(struct suite *suite, const struct spec *kernel) {
    struct spec spec = vary(suite, *kernel, (struct split){30, 300, NEARLY_EVEN});
    spec.op.second.shape = SHAPE(1);
    spec.flaw = DECREASING;
    suite_add_sibling(suite, check_batch, spec);
    spec.op.shape = SHAPE(20000);
    suite_add_optional(suite, check_batch, spec, true);
    suite_add_sibling(suite, check_after_poison,
                      vary(suite, *kernel, (struct split){3000, 40000, POWER_LAW}));
}

static void add_group(struct suite *suite, const char *group, enum op_kind operation,
                      const struct op *kernels, size_t usual, size_t count) {
    suite_begin(suite, group);
    for (size_t k = 0; k < count; k++) {
        struct spec kernel = {.op = kernels[k]};
        kernel.op.kind = operation;
        suite->optional = k >= usual;
        suite->families++;
        for (size_t i = 0; i < COUNT(splits); i++)
            add_split(suite, &kernel, splits[i], false);
        for (uint64_t edge = 8; edge <= 4096; edge *= 2)
            add_around(suite, &kernel, edge, edge != 64);
        add_tile_edges(suite, &kernel);
        for (size_t i = 0; i < COUNT(large_splits) && (k < 3 || suite->full); i++)
            add_split(suite, &kernel, large_splits[i], i > 0 || k > 0 || operation != REDUCE);
        if (k == 0 || suite->full)
            add_flaws(suite, &kernel);
        if (k == 0 || k >= usual)
            add_batches_and_leftovers(suite, &kernel);
    }
}

void add_segment_cases(struct suite *suite) {
    add_group(suite, "segments/scan", SCAN, scans, 2, COUNT(scans));
    add_group(suite, "segments/reduce", REDUCE, reductions, 2, COUNT(reductions));
    add_group(suite, "segments/softmax", SOFTMAX, softmaxes, 1, COUNT(softmaxes));
    add_group(suite, "segments/sort", SORT, sorts, 1, COUNT(sorts));
}
