/* The same input gives the same bits: again, elsewhere, in pieces, and among other
 * clients' jobs. */
#include "tests/conformance/cases/cases.h"

static bool check_placements(struct run *run, const struct spec *spec) {
    static const struct {
        const char *complaint;
        struct placement x, out;
        bool in_place;
    } variants[] = {
        {"other bits on a repeat", {DENSE, RESIDENT, 0}, {DENSE, RESIDENT, 0}, false},
        {"other bits on a second repeat", {DENSE, RESIDENT, 0}, {DENSE, RESIDENT, 0}, false},
        {"other bits from an unaligned input", {DENSE, RESIDENT, 1}, {DENSE, RESIDENT, 0}, false},
        {"other bits in an unaligned output", {DENSE, RESIDENT, 0}, {DENSE, RESIDENT, 3}, false},
        {"other bits in place", {DENSE, RESIDENT, 2}, {DENSE, RESIDENT, 2}, true},
        {"other bits in ordinary memory", {DENSE, ORDINARY, 0}, {DENSE, ORDINARY, 0}, false},
        {"other bits in shared memory", {DENSE, SHARED, 0}, {DENSE, SHARED, 0}, false},
        {"other bits in place in shared memory", {DENSE, SHARED, 1}, {DENSE, SHARED, 1}, true},
        {"other bits with strides in shared memory",
         {PERMUTED, SHARED, 3},
         {GAPS, SHARED, 1},
         false},
        {"other bits with strides", {PERMUTED, RESIDENT, 0}, {GAPS, RESIDENT, 0}, false},
        {"other bits with packed lanes", {PACKED4, RESIDENT, 0}, {IMAGE8, ORDINARY, 0}, false},
        {"other bits when sent in pieces", {SPREAD, ORDINARY, 0}, {SPREAD, ORDINARY, 0}, false},
    };
    struct fixture first;
    bool passed = fixture_create(run, &first, spec) && fixture_run(run, &first);
    for (size_t i = 0; passed && i < COUNT(variants); i++) {
        struct spec moved = *spec;
        moved.x = moved.second = variants[i].x;
        moved.out = variants[i].out;
        moved.in_place = variants[i].in_place && spec->op.kind != REDUCE;
        passed = check_moved(run, &moved, &first, variants[i].complaint);
    }
    fixture_free(&first);
    return passed;
}

void add_same_bits_cases(struct suite *suite) {
    /* The order of a fold shows only in the last bits of floats, and only for these folds. */
    static const struct op kernels[] = {
        {.kind = SCAN},
        {.kind = REDUCE},
        {.kind = SOFTMAX},
        {.kind = SCAN, .fold = PROD, .reverse = true, .exclusive = true},
        {.kind = REDUCE, .fold = LOGSUMEXP},
        {.kind = SOFTMAX, .log = true, .second.dtype = VKM_F32, .temperature = 0.7},
    };
    static const vkm_dtype types[] = {VKM_F32, VKM_F16, VKM_F64, VKM_BF16};
    const struct shape shapes[] = {SHAPE(5, 1000, 1), SHAPE(2, 40000, 1), SHAPE(2, 1100, 12)};
    for (int batched = 0; batched < 2; batched++) {
        suite_begin(suite, batched ? "same-bits/batch" : "same-bits/place");
        for (size_t k = 0; k < COUNT(kernels); k++) {
            for (size_t i = 0; i < COUNT(shapes) * COUNT(types); i++) {
                size_t s = i % COUNT(shapes), t = i / COUNT(shapes);
                bool usual = k < 3 ? t == 0 && (!batched || s == (k + 1) % 3) : i == 2 * k - 2;
                if (!usual && !(suite->full && (!batched || t == 0)))
                    continue;
                struct spec spec = {.op = kernels[k]};
                spec.op.dtype = types[t];
                spec.op.shape = shapes[s];
                spec.op.second.shape = SHAPE(shapes[s].dims[1], 1);
                spec.op.has_axis = true;
                spec.x.memory = spec.out.memory = RESIDENT;
                spec.op.axis = 1;
                suite->optional = k >= 3 || (!batched && s != (k + 1) % 3);
                suite_add(suite, batched ? check_batch : check_placements, spec);
            }
        }
    }
}
