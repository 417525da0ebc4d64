/* Cases of gather, map, compact, runs and searchsorted at the lengths where a kernel's work
 * divides, with bad inputs, and among other jobs. */
#include "tests/conformance/cases/cases.h"
#include "tests/conformance/cases/factors.h"

/* Each op of these tables takes pipelines of its own. A sample has the first of each. */
static const struct op gathers[] = {
    {.dtype = VKM_F32, .second.dtype = VKM_I64},
    {.dtype = VKM_U8, .second.dtype = VKM_I32},
    {.dtype = VKM_U64, .second.dtype = VKM_U32},
    {.dtype = VKM_F16, .second.dtype = VKM_U64},
};
static const struct op maps[] = {
    {.map = ADD, .dtype = VKM_F32, .second.dtype = VKM_F32},
    {.map = LT, .dtype = VKM_F32, .second.dtype = VKM_F32},
    {.map = MUL, .dtype = VKM_I8, .scalar = -3},
    {.map = SUB, .dtype = VKM_I64, .second.dtype = VKM_U16},
    {.map = DIV, .dtype = VKM_F16, .second.dtype = VKM_F16},
};
static const struct op compactions[] = {
    {.dtype = VKM_F32, .second.dtype = VKM_U8},  {.dtype = VKM_U8, .second.dtype = VKM_U8},
    {.dtype = VKM_U64, .second.dtype = VKM_F64}, {.dtype = VKM_F16, .second.dtype = VKM_F32},
    {.dtype = VKM_U32, .second.dtype = VKM_I16},
};
static const struct op runs[] = {
    {.dtype = VKM_F32},  {.dtype = VKM_U8, .out_dtype = VKM_U32},  {.dtype = VKM_I64},
    {.dtype = VKM_BF16}, {.dtype = VKM_F64, .out_dtype = VKM_I32},
};
static const struct op searches[] = {
    {.dtype = VKM_F32, .second.dtype = VKM_F32},
    {.dtype = VKM_I64, .second.dtype = VKM_U64},
    {.dtype = VKM_U8, .second.dtype = VKM_F16, .out_dtype = VKM_I32},
    {.dtype = VKM_F64, .second.dtype = VKM_I64},
};

static struct spec vary(struct suite *suite, struct spec spec, uint64_t length) {
    struct random *random = &suite->random;
    bool looks_up = spec.op.kind == GATHER || spec.op.kind == SEARCHSORTED;
    spec = vary_keys_and_placements(random, spec, SHAPE(length));
    if (spec.op.second.dtype)
        spec.op.second.shape = spec.op.shape;
    if (looks_up && length && one_in(random, 2))
        *(one_in(random, 2) ? &spec.op.shape : &spec.op.second.shape) =
            SHAPE(random_between(random, 1, 3000));
    spec.op.right = spec.op.kind == SEARCHSORTED && one_in(random, 2);
    spec.density = one_in(random, 3) ? HALF : random_below(random, DENSITIES);
    spec.in_place = spec_fits_in_place(&spec) && one_in(random, 4);
    spec.capacity = spec.in_place ? MAX_CAPACITY : random_below(random, CAPACITIES);
    return spec;
}

/* Every stretch of a subgroup, and every tile, is a power of two. */
static void add_lengths(struct suite *suite, const struct spec *kernel, bool large) {
    for (uint64_t length = 0; length < 7; length++)
        suite_add_sibling(suite, check_spec, vary(suite, *kernel, length));
    for (uint64_t edge = 8; edge <= 1 << 16; edge *= 2)
        for (uint64_t length = edge - 1; length <= edge + 1; length++)
            suite_add_optional(suite, check_spec, vary(suite, *kernel, length), edge > 4096);
    suite_add_sibling(suite, check_spec, vary(suite, *kernel, 150001));
    if (large)
        suite_add_optional(suite, check_spec, vary(suite, *kernel, 4500001), true);
}

static void add_patterns(struct suite *suite, const struct spec *kernel) {
    for (enum pattern pattern = RANDOM; pattern < PATTERNS; pattern++) {
        struct spec spec = vary(suite, *kernel, 3001);
        spec.pattern = pattern;
        spec.density = HALF;
        suite_add_sibling(suite, check_spec, spec);
    }
    for (enum density density = HALF; op_length_varies(&kernel->op) && density < DENSITIES;
         density++) {
        struct spec spec = vary(suite, *kernel, 30001);
        spec.pattern = RANDOM;
        spec.density = density;
        suite_add_sibling(suite, check_spec, spec);
    }
}

static bool can_have(const struct spec *kernel, enum flaw flaw) {
    vkm_dtype index = kernel->op.second.dtype;
    if (kernel->op.kind != GATHER)
        return op_length_varies(&kernel->op) ? flaw == OUTPUT_TOO_SHORT
                                             : kernel->op.kind == SEARCHSORTED && flaw == UNSORTED;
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
    enum flaw last = NO_FLAW;
    for (enum flaw flaw = NEGATIVE; flaw <= UNSORTED; flaw++) {
        for (size_t i = 0; can_have(kernel, flaw) && i < COUNT(lengths); i++) {
            struct spec spec = flawed(suite, kernel, lengths[i], last = flaw);
            spec.out.memory = i % MEMORIES;
            suite_add_sibling(suite, check_flaw, spec);
        }
    }
    suite_add_sibling(suite, check_batch, flawed(suite, kernel, 500, last));
    suite_add_optional(suite, check_batch, flawed(suite, kernel, 20000, last), true);
    suite_add_sibling(suite, check_after_poison, flawed(suite, kernel, 40001, NO_FLAW));
}

static void add_group(struct suite *suite, const char *group, enum op_kind operation,
                      const struct op *kernels, size_t count) {
    suite_begin(suite, group);
    for (size_t k = 0; k < count; k++) {
        struct spec kernel = {.op = kernels[k]};
        kernel.op.kind = operation;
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
