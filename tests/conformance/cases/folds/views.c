/* A strided view, which a kernel reads where it lies, gives the same bits as its dense form. */
#include "tests/conformance/cases/cases.h"

enum { SHAPES_FOR_EACH = 12, MOST_ELEMENTS = 1 << 17 };

static bool check_views(struct run *run, const struct spec *spec) {
    static const struct {
        const char *complaint;
        struct placement x;
    } views[] = {
        {"other bits from a transposed view", {PERMUTED, RESIDENT, 0}},
        {"other bits from an unaligned transposed view", {PERMUTED, SHARED, 1}},
        {"other bits from a slice", {GAPS, RESIDENT, 0}},
    };
    struct fixture dense;
    struct spec moved = *spec;
    bool passed = fixture_create(run, &dense, spec) && fixture_run(run, &dense);
    for (size_t i = 0; passed && i < COUNT(views); i++) {
        moved.x = views[i].x;
        passed = check_moved(run, &moved, &dense, views[i].complaint);
    }
    fixture_free(&dense);
    moved.x = (struct placement){BROADCAST, RESIDENT, 0};
    return passed && check_spec(run, &moved);
}

/* Shape number 0 has enough long rows that a reduction of its transposed view takes two stages. */
static struct shape draw_shape(struct random *random, size_t number) {
    if (number == 0)
        return SHAPE(9, random_between(random, 5000, 9000));
    struct shape shape = {.ndim = number % 3 ? 2 : 3};
    uint64_t left = MOST_ELEMENTS;
    for (uint32_t axis = 0; axis < shape.ndim; axis++) {
        uint64_t most = (left >> random_below(random, 15)) / 2 + 2;
        uint64_t length =
            axis == 0 ? random_between(random, 2, 130) : random_between(random, 2, most);
        shape.dims[axis] = one_in(random, 2) ? (length + 7) / 8 * 8 : length;
        left = left / shape.dims[axis];
    }
    return shape;
}

void add_view_cases(struct suite *suite) {
    static const struct spec kernels[] = {
        {.op.kind = REDUCE},
        {.op = {.kind = REDUCE, .fold = ARGMAX}, .data = WHOLE},
        {.op.kind = SCAN},
        {.op.kind = SOFTMAX},
        {.op.kind = COPY},
        {.op = {.kind = REDUCE, .fold = MEAN}},
        {.op = {.kind = REDUCE, .fold = PROD}},
        {.op = {.kind = REDUCE, .fold = MIN}, .data = SPECIAL},
        {.op = {.kind = REDUCE, .fold = LOGSUMEXP}},
        {.op = {.kind = SCAN, .fold = MAX, .reverse = true, .exclusive = true}},
        {.op = {.kind = COPY, .out_dtype = VKM_BF16}},
    };
    static const vkm_dtype types[] = {VKM_F32, VKM_I64, VKM_F64, VKM_F16, VKM_U8};
    suite_begin(suite, "views");
    for (size_t k = 0; k < COUNT(kernels); k++) {
        for (size_t i = 0; i < COUNT(types) * SHAPES_FOR_EACH; i++) {
            struct spec spec = kernels[k];
            size_t number = i / COUNT(types);
            spec.op.dtype = types[i % COUNT(types)];
            spec.op.shape = draw_shape(&suite->random, number);
            spec.op.axis = number % 2 ? (int)random_below(&suite->random, spec.op.shape.ndim) : -1;
            spec.op.has_axis = spec.op.kind != COPY && (spec.op.kind != REDUCE || number % 4 != 3);
            spec.x.memory = spec.out.memory = RESIDENT;
            suite->optional = k > 4 || i > 0;
            suite_add(suite, check_views, spec);
        }
    }
}
