/* Cases of scatter with few and many elements for each index, in every type and layout, with bad
 * indices, and among other jobs. */
#include "tests/conformance/cases/cases.h"
#include "tests/conformance/cases/factors.h"

/* Each op of this table takes pipelines of its own. A sample has the first few. */
enum { USUAL_KERNELS = 2 };
/* clang-format off */
#define KERNEL(how, x, index, value, ...)                                                          \
    {.kind = SCATTER, .scatter = (how), .dtype = (x), .second.dtype = (index),                     \
     .third.dtype = (value), __VA_ARGS__}
/* clang-format on */
static const struct op kernels[] = {
    KERNEL(ACCUMULATE, VKM_F64, VKM_I32, VKM_F64, .counts = true),
    KERNEL(ASSIGN, VKM_F32, VKM_I64, VKM_F32, ),
    KERNEL(ACCUMULATE, VKM_F32, VKM_I64, VKM_F32, ),
    KERNEL(ACCUMULATE, VKM_I64, VKM_U32, VKM_I64, .counts = true),
    KERNEL(KEEP_LEAST, VKM_F64, VKM_I64, VKM_F64, ),
    KERNEL(KEEP_GREATEST, VKM_F16, VKM_I32, VKM_F16, .counts = true),
    KERNEL(ACCUMULATE, VKM_F64, VKM_U64, VKM_F32, ),
    KERNEL(ACCUMULATE, VKM_BF16, VKM_I32, VKM_BF16, .counts = true),
    KERNEL(ACCUMULATE, VKM_U8, VKM_I32, VKM_NO_DTYPE, .scalar = 3),
    KERNEL(KEEP_GREATEST, VKM_I64, VKM_I32, VKM_I64, ),
    KERNEL(ASSIGN, VKM_U16, VKM_U32, VKM_NO_DTYPE, .scalar = 7, .counts = true),
};
/* A sample also has one case of each kernel before this one. */
enum { BRIEF_KERNELS = 7 };

/* With FEW_ELEMENTS, a workgroup caches all of x on any device, and with MANY_ELEMENTS on none.
 * With HUGE_ELEMENTS and few indices, only the elements that they name get a slot. */
enum { FEW_ELEMENTS = 3, MANY_ELEMENTS = 6007, HUGE_ELEMENTS = 50021 };

static struct spec vary(struct suite *suite, size_t kernel, uint64_t length, uint64_t count) {
    struct spec spec = {.op = kernels[kernel]};
    spec = vary_keys_and_placements(&suite->random, spec, SHAPE(length));
    spec.op.second.shape = spec.op.third.shape = SHAPE(count);
    spec.third = spec.second;
    spec.in_place = one_in(&suite->random, 3);
    return spec;
}

static void add_patterns(struct suite *suite, size_t kernel) {
    static const uint64_t lengths[] = {MANY_ELEMENTS, FEW_ELEMENTS, HUGE_ELEMENTS, 100};
    for (size_t i = 0; i < COUNT(lengths); i++) {
        for (enum pattern pattern = RANDOM; pattern < PATTERNS; pattern++) {
            struct spec spec = vary(suite, kernel, lengths[i], 4001);
            spec.pattern = pattern;
            bool usual = pattern == RANDOM || pattern == SKEWED || pattern == ENDS;
            suite_add_optional(suite, check_spec, spec, i > 2 || (i > 0 && !usual));
        }
    }
}

/* Every tile is a power of two, and a workgroup takes several of the longest inputs' tiles. */
static void add_counts(struct suite *suite, size_t kernel) {
    for (uint64_t count = 0; count < 3; count++) {
        suite_add_sibling(suite, check_spec, vary(suite, kernel, 1, count));
        suite_add_sibling(suite, check_spec, vary(suite, kernel, HUGE_ELEMENTS, count));
    }
    suite_add_sibling(suite, check_spec, vary(suite, kernel, 0, 0));
    for (uint64_t edge = 64; edge <= 8192; edge *= 2)
        for (uint64_t count = edge - 1; count <= edge + 1; count++)
            suite_add_optional(suite, check_spec, vary(suite, kernel, FEW_ELEMENTS, count),
                               edge != 128);
    const uint64_t lengths[] = {1, 100, MANY_ELEMENTS, 1000003};
    for (size_t i = 0; i < COUNT(lengths); i++)
        suite_add_optional(suite, check_spec,
                           vary(suite, kernel, lengths[i], suite->full ? 4500001 : 150001), true);
}

/* Adds lengths on either side of each number of slots that a workgroup's cache might hold. */
static void add_lengths(struct suite *suite, size_t kernel) {
    static const uint64_t lengths[] = {100, 101, 402, 403, 704, 705, 804, 805, 5632, 5633};
    for (size_t i = 0; i < COUNT(lengths); i++)
        suite_add_optional(suite, check_spec, vary(suite, kernel, lengths[i], 9001), true);
}

static void add_flaws(struct suite *suite, size_t kernel) {
    static const uint64_t lengths[] = {FEW_ELEMENTS, MANY_ELEMENTS, HUGE_ELEMENTS};
    vkm_dtype index = kernels[kernel].second.dtype;
    const enum flaw flaws[] = {JUST_PAST, is_signed(index) ? NEGATIVE : ALL_ONES,
                               type_bits(index) == 64 ? HIGH_WORD : JUST_PAST};
    for (size_t i = 0; i < COUNT(lengths) * COUNT(flaws); i++) {
        struct spec spec = vary(suite, kernel, lengths[i % COUNT(lengths)], 300);
        spec.flaw = flaws[i / COUNT(lengths)];
        spec.in_place = i % 2;
        suite_add_sibling(suite, check_flaw, spec);
    }
}

static void add_company(struct suite *suite, size_t kernel) {
    struct spec spec = vary(suite, kernel, FEW_ELEMENTS, 300);
    spec.flaw = JUST_PAST;
    suite_add_optional(suite, check_batch, spec, kernel > 0);
    suite_add_sibling(suite, check_after_poison, vary(suite, kernel, MANY_ELEMENTS, 3000));
    suite_add_sibling(suite, check_after_poison, vary(suite, kernel, HUGE_ELEMENTS, 3000));
}

/* Gives the op x of up to four axes, with indices and values that broadcast along some of them. */
static void choose_shapes(struct random *random, struct op *op) {
    uint32_t ndim = (uint32_t)random_between(random, 1, 4);
    op->has_axis = true;
    op->axis = (int)random_below(random, ndim);
    op->shape.ndim = op->second.shape.ndim = op->third.shape.ndim = ndim;
    uint64_t count = random_between(random, 1, 60);
    for (int d = 0; d < (int)ndim; d++) {
        uint64_t length = random_between(random, 1, 5), most = d == op->axis ? count : length;
        op->shape.dims[d] = d != op->axis ? length : one_in(random, 4) ? 5003 : 7 * length;
        op->second.shape.dims[d] = d != op->axis && one_in(random, 3) ? 1 : most;
        op->third.shape.dims[d] = one_in(random, 4) ? 1 : most;
    }
    if (one_in(random, 4))
        op->second.shape = SHAPE(count);
    if (one_in(random, 8))
        op->third.shape.ndim = 0;
    op->axis -= one_in(random, 2) ? (int)ndim : 0;
}

static struct spec any_options(struct random *random, enum scatter scatter, vkm_dtype type) {
    struct spec spec = {.op = {.kind = SCATTER, .scatter = scatter, .dtype = type}};
    struct op *op = &spec.op;
    op->second.dtype = all_types[random_below(random, INTEGER_TYPES)];
    op->third.dtype = one_in(random, 3) ? PICK(random, all_types) : type;
    op->out_dtype = one_in(random, 4) ? PICK(random, all_types) : VKM_NO_DTYPE;
    op->counts = one_in(random, 4);
    if (one_in(random, 6)) {
        op->third.dtype = VKM_NO_DTYPE;
        op->scalar = one_in(random, 2) ? 5 : -2.75;
    }
    choose_shapes(random, op);
    spec.pattern = random_below(random, PATTERNS);
    struct placement *placements[] = {&spec.x, &spec.out, &spec.indices_out, &spec.second,
                                      &spec.third};
    for (size_t i = 0; i < COUNT(placements); i++)
        *placements[i] = any_placement(random, i < 3 ? BROADCAST : LAYOUTS,
                                       (unsigned)random_below(random, STORAGES));
    if (op->third.shape.ndim == 0)
        spec.third.layout = DENSE;
    spec.in_place = spec.x.memory != ORDINARY && spec_fits_in_place(&spec) && one_in(random, 3);
    return spec;
}

/* Takes every op on every type. A sample has each op once. */
static void add_options(struct suite *suite) {
    suite_begin(suite, "scatter/options");
    for (unsigned i = 0; i < SCATTERS * TYPES * (suite->full ? 6U : 1U); i++) {
        enum scatter scatter = i % SCATTERS;
        suite->optional = i >= SCATTERS;
        vkm_dtype type = all_types[(i / SCATTERS + 3 * scatter) % TYPES];
        suite_add(suite, check_spec, any_options(&suite->random, scatter, type));
    }
    struct spec scalars = {.op = kernels[1]};
    suite_add(suite, check_spec, scalars);
}

void add_scatter_cases(struct suite *suite) {
    static const struct kernel_group groups[] = {
        {"scatter/patterns", add_patterns}, {"scatter/counts", add_counts},
        {"scatter/lengths", add_lengths},   {"scatter/flaws", add_flaws},
        {"scatter/company", add_company},   {0}};
    suite_add_kernels(suite, groups, USUAL_KERNELS, COUNT(kernels));
    suite_begin(suite, "scatter/kernels");
    for (size_t kernel = USUAL_KERNELS; kernel < BRIEF_KERNELS; kernel++) {
        struct spec spec = vary(suite, kernel, 1009, 9001);
        spec.pattern = kernels[kernel].scatter == ACCUMULATE ? SKEWED : ENDS;
        suite_add(suite, check_spec, spec);
    }
    add_options(suite);
}
