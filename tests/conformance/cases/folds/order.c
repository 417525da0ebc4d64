/* Running sums of floats keep their order wherever a kernel joins two partial sums. The reference
 * checks the order of every scan; these cases have the zeros and tiny terms that put it at risk. */
#include "tests/conformance/cases/cases.h"

/* A scan along the middle of [outer, length, inner], or of one row in `segments` segments. */
struct scan_layout {
    struct lines lines;
    uint64_t segments;
    enum segmentation segmentation;
};

/* Each tuning divides these among invocations, parts, tiles and levels of carries in its own way. A
 * sample has the first USUAL_LAYOUTS. */
enum { USUAL_LAYOUTS = 3 };
static const struct scan_layout layouts[] = {
    {.lines = {2, 300007, 1}},      {.lines = {1, 20011, 5}},
    {{1, 200003, 1}, 3, ANYWHERE},  {.lines = {300, 20, 1}},
    {.lines = {500, 7, 1}},         {.lines = {100, 700, 1}},
    {.lines = {9, 30011, 1}},       {.lines = {1, 4500007, 1}},
    {.lines = {3, 50, 333}},        {.lines = {2, 900, 40}},
    {.lines = {1, 9001, 130}},      {.lines = {1, 1200007, 2}},
    {{1, 900, 1}, 20, ANYWHERE},    {{1, 100003, 1}, 300, POWER_LAW},
    {{1, 4500007, 1}, 2, ANYWHERE}, {{1, 2500009, 1}, 80, LONG_AND_SHORT},
};

static struct spec spec_for(struct scan_layout layout, struct op kernel) {
    struct spec spec = {.op = kernel};
    struct lines lines = layout.lines;
    spec.op.kind = SCAN;
    spec.data = STALLING;
    spec.x.memory = spec.out.memory = RESIDENT;
    spec.op.has_axis = !layout.segments;
    spec.op.axis = spec.op.has_axis;
    spec.op.shape =
        spec.op.has_axis ? SHAPE(lines.outer, lines.length, lines.inner) : SHAPE(lines.length);
    if (layout.segments)
        spec.op.segments = (struct operand){.dtype = VKM_I64, .shape = SHAPE(layout.segments + 1)};
    spec.segmentation = layout.segmentation;
    return spec;
}

void add_order_cases(struct suite *suite) {
    static const struct op kernels[] = {
        {.dtype = VKM_F32},
        {.dtype = VKM_F64, .reverse = true},
        {.dtype = VKM_F32, .reverse = true},
        {.dtype = VKM_BF16, .out_dtype = VKM_F32},
        {.dtype = VKM_F32, .out_dtype = VKM_F64},
    };
    suite_begin(suite, "order");
    for (size_t k = 0; k < COUNT(kernels); k++) {
        for (size_t i = 0; i < COUNT(layouts); i++) {
            struct spec spec = spec_for(layouts[i], kernels[k]);
            suite->optional = k > 0 || i >= USUAL_LAYOUTS;
            suite_add(suite, check_spec, spec);
            spec.op.exclusive = true;
            spec.op.has_initial = true;
            spec.op.initial = 0.3;
            suite_add_sibling(suite, check_spec, spec);
        }
    }
}
