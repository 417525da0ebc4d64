/* Cases for each path of sort, at the lengths where it begins and ends, with every pattern
 * of keys. */
#include "tests/conformance/cases/cases.h"
#include "tests/conformance/cases/factors.h"
#include "tests/conformance/cases/keys/tile_sizes.h"

/* Each op of this table takes pipelines of its own. A sample has the first few. */
enum { PAIRS_32, INDICES_F32, KEYS_64, USUAL_KERNELS, LARGE_KERNELS = 6 };
static const struct op kernels[] = {
    [PAIRS_32] = {.dtype = VKM_U32, .second.dtype = VKM_U32},
    [INDICES_F32] = {.dtype = VKM_F32, .indices = true},
    [KEYS_64] = {.dtype = VKM_U64},
    {.dtype = VKM_U32},
    {.dtype = VKM_U64, .second.dtype = VKM_I64},
    {.dtype = VKM_U8, .second.dtype = VKM_I16},
    {.dtype = VKM_F32},
    {.dtype = VKM_I32, .indices = true, .without_keys = true, .out_dtype = VKM_U32},
    {.dtype = VKM_I64},
    {.dtype = VKM_F64, .indices = true, .second.dtype = VKM_F32},
    {.dtype = VKM_F16, .second.dtype = VKM_U8},
    {.dtype = VKM_BF16, .indices = true, .out_dtype = VKM_I32},
    {.dtype = VKM_U16, .second.dtype = VKM_F64, .without_keys = true},
    {.dtype = VKM_I16},
    {.dtype = VKM_I8, .indices = true},
    {.dtype = VKM_U8},
};

/* There is a length for each path on any device: among other lines, in a workgroup alone, and in
 * many tiles. The first few take every path of a CPU. */
enum { CPU_PATHS = 3 };
static const uint64_t path_lengths[] = {100, 400, 3000, 5000, 26001};

static struct shape path_shape(size_t path) {
    return SHAPE(path_lengths[path] < 1000 ? 9 : 1, path_lengths[path]);
}

static struct spec vary(struct suite *suite, size_t kernel, struct shape shape) {
    struct spec spec = {.op = kernels[kernel]};
    spec.op.kind = SORT;
    spec = vary_keys_and_placements(&suite->random, spec, shape);
    spec.in_place = spec_fits_in_place(&spec) && one_in(&suite->random, 4);
    spec.values_in_place = spec.op.second.dtype && one_in(&suite->random, 4);
    return spec;
}

static void add_lengths(struct suite *suite, size_t kernel) {
    struct tile_sizes tiles = sort_tile_sizes();
    for (uint64_t length = 0; length <= 2; length++)
        suite_add_sibling(suite, check_spec, vary(suite, kernel, SHAPE(length)));
    for (size_t t = 0; t < tiles.count; t++) {
        for (uint64_t edge = tiles.sizes[t]; edge <= 3 * tiles.sizes[t]; edge += tiles.sizes[t]) {
            for (uint64_t length = edge - 1; length <= edge + 1; length++) {
                uint64_t rows = one_in(&suite->random, 4) ? 2 : 1;
                suite_add_optional(suite, check_spec, vary(suite, kernel, SHAPE(rows, length)),
                                   is_gpu_tile(tiles.sizes[t]));
            }
        }
    }
}

static void add_patterns(struct suite *suite, size_t kernel) {
    for (size_t i = 0; i < COUNT(path_lengths); i++) {
        for (enum pattern pattern = RANDOM; pattern < PATTERNS; pattern++) {
            struct spec spec = vary(suite, kernel, path_shape(i));
            spec.pattern = pattern;
            suite_add_optional(suite, check_spec, spec, i >= CPU_PATHS);
            spec.op.descending = !spec.op.descending;
            if (suite->full || pattern == EQUAL || pattern == ENDS)
                suite_add_optional(suite, check_spec, spec, i >= CPU_PATHS);
        }
    }
}

/* Adds lines that share workgroups. The last workgroup is full, has one line, or lacks one. */
static void add_short_rows(struct suite *suite, size_t kernel) {
    struct tile_sizes tiles = short_sort_tile_sizes();
    for (size_t t = 0; t < tiles.count; t++) {
        uint64_t tile = tiles.sizes[t];
        /* Past 256 lines, a line's number in its workgroup takes a second digit. */
        const uint64_t lengths[] = {
            1,  2,        3,        tile / 256 - 1, tile / 256, tile / 256 + 1,
            33, tile / 3, tile / 2, tile / 2 + 1};
        for (size_t i = 0; i < COUNT(lengths); i++) {
            if (lengths[i] == 0)
                continue;
            uint64_t rows = tile / lengths[i] * 2 + random_below(&suite->random, 3) - 1;
            suite_add_optional(suite, check_spec, vary(suite, kernel, SHAPE(rows, lengths[i])),
                               is_gpu_tile(tile));
        }
    }
}

static void add_long_rows(struct suite *suite, size_t kernel) {
    /* The larger shapes have more lines than one dimension of a dispatch has workgroups on a CPU,
     * and more tiles than a GPU runs at once. */
    const struct shape shapes[] = {SHAPE(37, 700), SHAPE(3, 13001), SHAPE(140003)};
    const struct shape larger[] = {SHAPE(66001, 129), SHAPE(130, 12289), SHAPE((1 << 23) + 77)};
    for (size_t i = 0; i < COUNT(shapes); i++)
        suite_add_sibling(suite, check_spec, vary(suite, kernel, shapes[i]));
    for (size_t i = 0; suite->full && kernel < LARGE_KERNELS && i < COUNT(larger); i++)
        suite_add_sibling(suite, check_spec, vary(suite, kernel, larger[i]));
}

static void add_bit_ranges(struct suite *suite, size_t kernel) {
    static const struct bits ranges[] = {{0, 1},   {7, 8},   {2, 7},   {0, 8},  {0, 9},   {5, 16},
                                         {3, 22},  {31, 32}, {8, 32},  {0, 32}, {31, 33}, {27, 44},
                                         {32, 40}, {63, 64}, {13, 64}, {0, 64}};
    vkm_dtype type = kernels[kernel].dtype;
    for (size_t r = 0; !is_signed(type) && r < COUNT(ranges); r++) {
        for (size_t i = 0; ranges[r].high <= type_bits(type) && i < COUNT(path_lengths); i++) {
            struct spec spec = vary(suite, kernel, path_shape(i));
            spec.op.bits = ranges[r];
            if (suite->full || i == 0 || one_in(&suite->random, 2))
                suite_add_optional(suite, check_spec, spec, i >= CPU_PATHS);
        }
    }
}

/* Passes alternate between two arrays. So in place, an odd number of them would end in the wrong
 * array, and a single pass would overwrite its own input. */
static void add_in_place(struct suite *suite, size_t kernel) {
    vkm_dtype type = kernels[kernel].dtype;
    bool pairs = kernels[kernel].second.dtype;
    for (unsigned high = 0; high < (is_signed(type) ? 1 : type_bits(type)) && high <= 24;
         high += 8) {
        for (unsigned which = 1; which <= (pairs ? 3 : 1); which++) {
            struct spec spec = vary(suite, kernel, SHAPE(path_lengths[COUNT(path_lengths) - 1]));
            spec.pattern = RANDOM;
            spec.op.bits.high = high;
            spec.in_place = which & 1;
            spec.values_in_place = which & 2;
            if (!spec.in_place || spec_fits_in_place(&spec))
                suite_add_sibling(suite, check_spec, spec);
        }
    }
}

static void add_leftovers(struct suite *suite, size_t kernel) {
    suite_add_sibling(suite, check_after_poison, vary(suite, kernel, SHAPE(3, 77)));
    suite_add_sibling(suite, check_after_poison, vary(suite, kernel, SHAPE(2, 13001)));
}

/* These cases are few enough to run under any setting of the daemon. The seed picks the kernel. */
static void add_paths(struct suite *suite) {
    suite_begin(suite, "sort/paths");
    for (size_t i = 0; i < COUNT(path_lengths); i++) {
        for (int tied = 0; tied < 2; tied++) {
            struct spec spec = vary(suite, suite->seed % USUAL_KERNELS, path_shape(i));
            spec.pattern = tied ? FEW : RANDOM;
            suite_add(suite, check_spec, spec);
        }
    }
}

/* Every array of this case is too large for one message. */
static void add_pieces(struct suite *suite) {
    suite_begin(suite, "sort/pieces");
    struct spec spec = vary(suite, PAIRS_32, SHAPE(3, 700));
    spec.x = spec.second = spec.out = spec.values_out = (struct placement){.layout = SPREAD};
    spec.in_place = spec.values_in_place = false;
    suite_add(suite, check_spec, spec);
}

/* The indices replace the keys, which every other output still depends on. */
static void add_indices_in_place(struct suite *suite) {
    const uint64_t length = path_lengths[COUNT(path_lengths) - 1];
    const struct spec jobs[] = {
        {.op = {.kind = SORT, .shape = path_shape(0)}},
        {.op = {.kind = SORT, .shape = SHAPE(length)}},
        {.op = {.kind = SORT,
                .shape = SHAPE(length),
                .segments = {.dtype = VKM_I64, .shape = SHAPE(900)}},
         .segmentation = LONG_AND_SHORT},
        {.op = {.kind = TOPK, .shape = path_shape(0), .k = path_lengths[0]}},
        {.op = {.kind = TOPK, .shape = SHAPE(length), .k = length}},
    };
    suite_begin(suite, "sort/indices-in-place");
    for (size_t i = 0; i < COUNT(jobs); i++) {
        for (unsigned others = 1; others <= (jobs[i].op.kind == SORT ? 3 : 1); others++) {
            struct spec spec = vary_keys_and_placements(&suite->random, jobs[i], jobs[i].op.shape);
            spec.op.dtype = spec.op.out_dtype = VKM_I32;
            spec.pattern = RANDOM;
            spec.op.indices = spec.in_place = spec.indices_on_x = true;
            spec.op.without_keys = !(others & 1);
            spec.op.second.dtype = others & 2 ? VKM_U32 : VKM_NO_DTYPE;
            suite_add(suite, check_spec, spec);
        }
    }
}

void add_sort_cases(struct suite *suite) {
    static const struct kernel_group groups[] = {
        {"sort/lengths", add_lengths},       {"sort/patterns", add_patterns},
        {"sort/short-rows", add_short_rows}, {"sort/long-rows", add_long_rows},
        {"sort/bits", add_bit_ranges},       {"sort/in-place", add_in_place},
        {"sort/leftovers", add_leftovers},   {0}};
    suite_add_kernels(suite, groups, USUAL_KERNELS, COUNT(kernels));
    add_paths(suite);
    add_pieces(suite);
    add_indices_in_place(suite);
}
