/* gather, map, compact, runs and searchsorted at the lengths where a kernel's work divides, with
 * bad inputs, and among other jobs. */
#include "factors.h"
#include "suite.h"
#include "trial.h"

/* What takes pipelines of its own. A sample has the first of each list. */
static const struct spec gathers[] = {
    {.dtype = VKM_F32, .second.dtype = VKM_I64},
    {.dtype = VKM_U8, .second.dtype = VKM_I32},
    {.dtype = VKM_U64, .second.dtype = VKM_U32},
    {.dtype = VKM_F16, .second.dtype = VKM_U64},
};
static const struct spec maps[] = {
    {.map = ADD, .dtype = VKM_F32, .second.dtype = VKM_F32},
    {.map = LT, .dtype = VKM_F32, .second.dtype = VKM_F32},
    {.map = MUL, .dtype = VKM_I8, .scalar = -3},
    {.map = SUB, .dtype = VKM_I64, .second.dtype = VKM_U16},
    {.map = DIV, .dtype = VKM_F16, .second.dtype = VKM_F16},
};
static const struct spec compactions[] = {
    {.dtype = VKM_F32, .second.dtype = VKM_U8},  {.dtype = VKM_U8, .second.dtype = VKM_U8},
    {.dtype = VKM_U64, .second.dtype = VKM_F64}, {.dtype = VKM_F16, .second.dtype = VKM_F32},
    {.dtype = VKM_U32, .second.dtype = VKM_I16},
};
static const struct spec runs[] = {
    {.dtype = VKM_F32},  {.dtype = VKM_U8, .out_dtype = VKM_U32},  {.dtype = VKM_I64},
    {.dtype = VKM_BF16}, {.dtype = VKM_F64, .out_dtype = VKM_I32},
};
static const struct spec searches[] = {
    {.dtype = VKM_F32, .second.dtype = VKM_F32},
    {.dtype = VKM_I64, .second.dtype = VKM_U64},
    {.dtype = VKM_U8, .second.dtype = VKM_F16, .out_dtype = VKM_I32},
    {.dtype = VKM_F64, .second.dtype = VKM_I64},
};

static struct spec vary(struct suite *suite, struct spec spec, uint64_t length) {
    struct random *random = &suite->random;
    bool looks_up = spec.operation == GATHER || spec.operation == SEARCHSORTED;
    spec = vary_keys_and_places(random, spec, SHAPE(length));
    if (spec.second.dtype)
        spec.second.shape = spec.shape;
    if (looks_up && length && one_in(random, 2))
        *(one_in(random, 2) ? &spec.shape : &spec.second.shape) =
            SHAPE(random_between(random, 1, 3000));
    spec.right = spec.operation == SEARCHSORTED && one_in(random, 2);
    spec.density = one_in(random, 3) ? HALF : random_below(random, DENSITIES);
    spec.in_place = spec_fits_in_place(&spec) && one_in(random, 4);
    spec.room = spec.in_place ? MOST_ROOM : random_below(random, ROOMS);
    return spec;
}

/* Every stretch of a subgroup, and every tile, is a power of two. */
static void add_lengths(struct suite *suite, const struct spec *kernel, bool large) {
    for (uint64_t length = 0; length < 7; length++)
        suite_add_sibling(suite, check_spec, vary(suite, *kernel, length));
    for (uint64_t edge = 8; edge <= 1 << 16; edge *= 2)
        for (uint64_t length = edge - 1; length <= edge + 1; length++)
            suite_add_spare(suite, check_spec, vary(suite, *kernel, length), edge > 4096);
    suite_add_sibling(suite, check_spec, vary(suite, *kernel, 150001));
    if (large)
        suite_add_spare(suite, check_spec, vary(suite, *kernel, 4500001), true);
}

static void add_patterns(struct suite *suite, const struct spec *kernel) {
    for (enum pattern pattern = RANDOM; pattern < PATTERNS; pattern++) {
        struct spec spec = vary(suite, *kernel, 3001);
        spec.pattern = pattern;
        spec.density = HALF;
        suite_add_sibling(suite, check_spec, spec);
    }
    for (enum density density = HALF; spec_finds_length(kernel) && density < DENSITIES; density++) {
        struct spec spec = vary(suite, *kernel, 30001);
        spec.pattern = RANDOM;
        spec.density = density;
        suite_add_sibling(suite, check_spec, spec);
    }
}

static bool can_have(const struct spec *kernel, enum flaw flaw) {
    vkm_dtype index = kernel->second.dtype;
    if (kernel->operation != GATHER)
        return spec_finds_length(kernel) ? flaw == NO_ROOM
                                         : kernel->operation == SEARCHSORTED && flaw == UNSORTED;
    return flaw == JUST_PAST || flaw == (is_signed(index) ? NEGATIVE : ALL_ONES) ||
           (flaw == HIGH_WORD && type_bits(index) == 64);
}

static struct spec flawed(struct suite *suite, const struct spec *kernel, uint64_t length,
                          enum flaw flaw) {
    struct spec spec = vary(suite, *kernel, length);
    spec.flaw = flaw;
    spec.in_place = false;
    spec.density = length < 100 ? EVERY_ELEMENT : HALF;
    return spec;
}

static void add_flaws(struct suite *suite, const struct spec *kernel) {
    static const uint64_t lengths[] = {1, 50, 3000, 40001};
    enum flaw last = SOUND;
    for (enum flaw flaw = NEGATIVE; flaw <= UNSORTED; flaw++) {
        for (size_t i = 0; can_have(kernel, flaw) && i < COUNT(lengths); i++) {
            struct spec spec = flawed(suite, kernel, lengths[i], last = flaw);
            spec.out.memory = i % MEMORIES;
            suite_add_sibling(suite, check_flaw, spec);
        }
    }
    suite_add_sibling(suite, check_batch, flawed(suite, kernel, 500, last));
    suite_add_spare(suite, check_batch, flawed(suite, kernel, 20000, last), true);
    suite_add_sibling(suite, check_after_poison, flawed(suite, kernel, 40001, SOUND));
}

static void add_group(struct suite *suite, const char *group, enum operation operation,
                      const struct spec *kernels, size_t count) {
    suite_begin(suite, group);
    for (size_t k = 0; k < count; k++) {
        struct spec kernel = kernels[k];
        kernel.operation = operation;
        suite->optional = k > 0;
        suite->families++;
        add_lengths(suite, &kernel, k < 2 || suite->full);
        add_patterns(suite, &kernel);
        add_flaws(suite, &kernel);
    }
}

void add_selection_cases(struct suite *suite) {
    add_group(suite, "selection/gather", GATHER, gathers, COUNT(gathers));
    add_group(suite, "selection/map", MAP, maps, COUNT(maps));
    add_group(suite, "selection/compact", COMPACT, compactions, COUNT(compactions));
    add_group(suite, "selection/runs", RUNS, runs, COUNT(runs));
    add_group(suite, "selection/searchsorted", SEARCHSORTED, searches, COUNT(searches));
}
