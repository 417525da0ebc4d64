/* Cases for each path of topk: selecting tile by tile, selecting by digits, and sorting. */
#include "tests/conformance/cases/cases.h"
#include "tests/conformance/cases/factors.h"
#include "tests/conformance/cases/keys/tile_sizes.h"

/* Each op of this table takes pipelines of its own. A sample has the first. */
enum { USUAL_KERNELS = 1 };
static const struct op kernels[] = {
    {.dtype = VKM_F32, .indices = true},
    {.dtype = VKM_U64},
    {.dtype = VKM_U32},
    {.dtype = VKM_BF16, .indices = true, .out_dtype = VKM_I32},
    {.dtype = VKM_F16},
    {.dtype = VKM_F64, .indices = true},
    {.dtype = VKM_I32, .indices = true, .without_keys = true},
    {.dtype = VKM_I16, .indices = true},
    {.dtype = VKM_U8, .indices = true},
};

enum { LONG_LINE = 20011 }; /* several tiles on any device */
/* There is a k for each path of a long line, on any device. */
static const uint64_t path_ks[] = {50, 3000, 15000};

static struct spec vary(struct suite *suite, size_t kernel, struct shape shape, uint64_t k) {
    struct spec spec = {.op = kernels[kernel]};
    spec.op.kind = TOPK;
    spec.op.k = k;
    return vary_keys_and_placements(&suite->random, spec, shape);
}

static void add(struct suite *suite, size_t kernel, uint64_t length, uint64_t k, bool optional) {
    uint64_t rows = random_between(&suite->random, 1, length < 1000 ? 40 : 2);
    if (k <= length)
        suite_add_optional(suite, check_spec, vary(suite, kernel, SHAPE(rows, length), k),
                           optional);
}

static void add_lengths(struct suite *suite, size_t kernel) {
    struct tile_sizes tiles = topk_tile_sizes();
    for (size_t t = 0; t < tiles.count; t++) {
        uint64_t tile = tiles.sizes[t];
        bool optional = is_gpu_tile(tile);
        for (uint64_t edge = tile; edge <= 3 * tile; edge += tile) {
            for (uint64_t length = edge - 1; length <= edge + 1; length++) {
                /* A last tile of one key has fewer than k. */
                const uint64_t ks[] = {1, 7, tile / 4, tile / 4 + 1};
                size_t chosen = random_below(&suite->random, COUNT(ks));
                for (size_t i = 0; i < COUNT(ks); i++)
                    if (suite->full || i == chosen)
                        add(suite, kernel, length, ks[i], optional);
            }
        }
        /* The tiles' winners fill one tile, or need further rounds. */
        add(suite, kernel, 4 * tile, tile / 4, optional);
        add(suite, kernel, 4 * tile + 1, tile / 4, optional);
        add(suite, kernel, 17 * tile + 5, tile / 4 - 1, optional);
    }
}

static void add_ks(struct suite *suite, size_t kernel) {
    static const uint64_t lengths[] = {0, 1, 2, 37, 300, 3001, LONG_LINE};
    for (size_t i = 0; i < COUNT(lengths); i++) {
        uint64_t length = lengths[i];
        const uint64_t ks[] = {0, 1, 2, 10, length / 2, length / 2 + 1, length - 1, length};
        for (size_t j = 0; j < (length <= 2 ? length + 1 : COUNT(ks)); j++)
            add(suite, kernel, length, ks[j], length == LONG_LINE);
    }
    if (suite->full) {
        add(suite, kernel, (1 << 21) + 77, 100, true);
        add(suite, kernel, (1 << 21) + 77, 100001, true);
    }
}

/* Most of these patterns have equal keys on both sides of the last one chosen. */
static void add_patterns(struct suite *suite, size_t kernel) {
    for (size_t i = 0; i < COUNT(path_ks); i++) {
        for (enum pattern pattern = RANDOM; pattern < PATTERNS; pattern++) {
            struct spec spec = vary(suite, kernel, SHAPE(LONG_LINE), path_ks[i]);
            spec.pattern = pattern;
            suite_add_sibling(suite, check_spec, spec);
            spec.op.descending = !spec.op.descending;
            if (suite->full || pattern == ENDS)
                suite_add_sibling(suite, check_spec, spec);
        }
    }
}

static void add_leftovers(struct suite *suite, size_t kernel) {
    for (size_t i = 0; i < COUNT(path_ks); i++)
        suite_add_sibling(suite, check_after_poison,
                          vary(suite, kernel, SHAPE(2, LONG_LINE), path_ks[i]));
}

void add_topk_cases(struct suite *suite) {
    static const struct kernel_group groups[] = {{"topk/lengths", add_lengths},
                                                 {"topk/k", add_ks},
                                                 {"topk/patterns", add_patterns},
                                                 {"topk/leftovers", add_leftovers},
                                                 {0}};
    suite_add_kernels(suite, groups, USUAL_KERNELS, COUNT(kernels));

    /* These cases are few enough to run under any setting of the daemon. */
    suite_begin(suite, "topk/paths");
    add(suite, 0, 200, path_ks[0], false);
    for (size_t i = 0; i < COUNT(path_ks); i++)
        add(suite, 0, LONG_LINE, path_ks[i], false);
}
