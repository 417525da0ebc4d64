/* Cases whose answers are written out here, most of which some GPU library has got wrong. */
#include <inttypes.h>
#include <math.h>

#include "tests/conformance/cases/cases.h"

static bool has_answer(struct run *run, const struct fixture *fixture) {
    const struct spec *spec = &fixture->spec;
    vkm_dtype type = op_result_type(&spec->op);
    enum output output = op_main_output(&spec->op);
    uint64_t count = fixture->destinations[output]->count;
    for (uint64_t i = 0; spec->answer.count && i < count; i++) {
        real got = load(type, fixture->results[output], i);
        real want = convert(values_at(&spec->answer, i, count), VKM_F64, type);
        real slack = spec->op.kind == SOFTMAX ? SOFTMAX_TOLERANCE * want : 0;
        if (!(got == want || fabsl(got - want) <= slack || (isnan(got) && isnan(want))))
            return fail(run, "out[%" PRIu64 "] is %.20Lg, but is known to be %.20Lg", i, got, want);
    }
    return true;
}

/* The reference must agree too, so these cases also test it. */
static bool check_known(struct run *run, const struct spec *spec) {
    struct fixture fixture;
    bool passed = fixture_create(run, &fixture, spec) && fixture_run(run, &fixture) &&
                  has_answer(run, &fixture);
    fixture_free(&fixture);
    return passed;
}

static void add(struct suite *suite, struct spec spec, struct shape shape, struct values given,
                struct values answer) {
    spec.op.shape = shape;
    spec.data = GIVEN;
    spec.given = given;
    spec.answer = answer;
    suite_add(suite, check_known, spec);
}

static struct spec job(enum op_kind operation, enum fold fold, vkm_dtype type) {
    return (struct spec){.op = {.kind = operation, .fold = fold, .dtype = type}};
}

static void add_sums(struct suite *suite) {
    /* The reference sums ones exactly, so these need no list of answers. */
    const struct values counting = {0};
    const uint64_t lengths[] = {4, 516, 5000, 131076};
    struct spec scan = job(SCAN, SUM, VKM_U32), planes = scan;
    for (size_t i = 0; i < COUNT(lengths); i++) {
        add(suite, scan, SHAPE(lengths[i]), VALUES(1), counting);
        add(suite, job(SCAN, SUM, VKM_F32), SHAPE(lengths[i]), VALUES(1), counting);
    }
    add(suite, scan, SHAPE(2), VALUES(4294967295, 2), VALUES(4294967295, 1));
    add(suite, job(SCAN, SUM, VKM_I64), SHAPE(2), VALUES(INT64_MAX, 1),
        VALUES(INT64_MAX, INT64_MIN));
    add(suite, job(SORT_OFFSET, SUM, VKM_U32), SHAPE(2, 2), VALUES(1, 2, 3, 4), VALUES(0, 4, 1, 6));
    add(suite, job(REDUCE, MEAN, VKM_F16), SHAPE(65536), VALUES(2), VALUES(2));
    add(suite, job(REDUCE, MEAN, VKM_U32), SHAPE(3), VALUES(4294967295), VALUES(4294967295));

    suite_begin(suite, "known/large");
    add(suite, scan, SHAPE((1 << 25) + 1), VALUES(1), counting);
    planes.op.has_axis = true;
    add(suite, planes, SHAPE(2, 1280, 1280), VALUES(1), counting);
    add(suite, job(REDUCE, SUM, VKM_F32), SHAPE(1 << 23), VALUES(1), VALUES(8388608));

    /* After the 1, runs of small terms come to just under what rounding keeps or drops. */
    struct spec creeping = job(SCAN, SUM, VKM_F32);
    creeping.op.reverse = true;
    suite_begin(suite, "known/creeping");
    add(suite, creeping, SHAPE(1 << 20), VALUES(0x1.fcp-37, 1), counting);
    add(suite, creeping, SHAPE(1 << 22), VALUES(0x1.fcp-37, 1), counting);
}

static void add_extremes(struct suite *suite, vkm_dtype type) {
    struct spec min = job(REDUCE, MIN, type), max = job(REDUCE, MAX, type);
    struct spec argmin = job(REDUCE, ARGMIN, type), argmax = job(REDUCE, ARGMAX, type);
    add(suite, min, SHAPE(10), VALUES(INFINITY), VALUES(INFINITY));
    add(suite, max, SHAPE(10), VALUES(-INFINITY), VALUES(-INFINITY));
    add(suite, max, SHAPE(2), VALUES(NAN, 1), VALUES(NAN));
    add(suite, max, SHAPE(2), VALUES(1, NAN), VALUES(NAN));
    add(suite, min, SHAPE(2), VALUES(1, -NAN), VALUES(NAN));
    add(suite, min, SHAPE(2), VALUES(0.0, -0.0), VALUES(-0.0));
    add(suite, max, SHAPE(2), VALUES(-0.0, 0.0), VALUES(0.0));
    add(suite, argmax, SHAPE(2), VALUES(-0.0, 0.0), VALUES(0));
    add(suite, argmin, SHAPE(2), VALUES(0.0, -0.0), VALUES(0));
    add(suite, argmax, SHAPE(10), VALUES(-INFINITY), VALUES(0));
    add(suite, argmax, SHAPE(10), VALUES(INFINITY, -NAN, NAN), VALUES(8));
    add(suite, argmin, SHAPE(10), VALUES(-INFINITY, NAN, -NAN), VALUES(8));
}

/* Partial products of these leave the type's range, though the whole product does not. */
static void add_products(struct suite *suite, vkm_dtype type, real large) {
    struct spec prod = job(REDUCE, PROD, type), scan = job(SCAN, PROD, type), columns = prod;
    real small = 1 / large;
    add(suite, prod, SHAPE(5000), VALUES(2, 0), VALUES(0));
    add(suite, prod, SHAPE(5000), VALUES(0.5, -INFINITY), VALUES(-INFINITY));
    add(suite, prod, SHAPE(3), VALUES(2, 0, INFINITY), VALUES(NAN));
    add(suite, prod, SHAPE(4), VALUES(large, large, small, small), VALUES(1));
    add(suite, scan, SHAPE(4), VALUES(small, small, large, large), VALUES(small, 0, small, 1));
    scan.op.reverse = true;
    add(suite, scan, SHAPE(70000), VALUES(3, 0), VALUES(0));
    columns.op.has_axis = true;
    add(suite, columns, SHAPE(5000, 2), VALUES(2, 0, 0), VALUES(0));
}

static struct spec into(vkm_dtype result, struct spec spec) {
    spec.op.out_dtype = result;
    return spec;
}

static void add_other_result_types(struct suite *suite) {
    struct spec least = into(VKM_I32, job(SCAN, MIN, VKM_I64));
    struct spec most = into(VKM_I32, job(SCAN, MAX, VKM_I64));
    least.op.exclusive = most.op.exclusive = true;
    add(suite, least, SHAPE(3), VALUES(5, 3, 4), VALUES(INT32_MAX, 5, 3));
    add(suite, most, SHAPE(3), VALUES(-5, 3, 4), VALUES(INT32_MIN, -5, 3));
    add(suite, into(VKM_U64, job(REDUCE, MAX, VKM_I32)), SHAPE(2), VALUES(-1, 5), VALUES(5));

    struct spec whole = into(VKM_I32, job(SCAN, SUM, VKM_F32));
    add(suite, whole, SHAPE(3), VALUES(0x1p24, 1, 1), VALUES(0x1p24, 0x1p24 + 1, 0x1p24 + 2));
    add(suite, whole, SHAPE(3), VALUES(0.5), VALUES(0));
    add(suite, into(VKM_U64, job(COPY, SUM, VKM_F32)), SHAPE(64), VALUES(0x1.8p62),
        VALUES(0x1.8p62));

    struct spec continued = into(VKM_I32, job(SCAN, SUM, VKM_U32));
    continued.op.has_initial = true;
    continued.op.initial = -5;
    add(suite, continued, SHAPE(2), VALUES(1, 7), VALUES(-4, 3));
}

static void add_narrow_integers(struct suite *suite) {
    add(suite, job(REDUCE, SUM, VKM_U8), SHAPE(70000), VALUES(255), VALUES(17850000));
    add(suite, job(REDUCE, SUM, VKM_U16), SHAPE(70000), VALUES(65535), VALUES(4587450000));
    add(suite, job(SCAN, SUM, VKM_I8), SHAPE(3), VALUES(-128, -128, 127), VALUES(-128, -256, -129));
    add(suite, job(REDUCE, PROD, VKM_I16), SHAPE(3), VALUES(-32768), VALUES(-0x1p45));
    add(suite, job(REDUCE, MAX, VKM_I8), SHAPE(3), VALUES(-128, -1, -2), VALUES(-1));
    add(suite, job(SCAN, MIN, VKM_U16), SHAPE(3), VALUES(65535, 32768, 32767),
        VALUES(65535, 32768, 32767));
    add(suite, into(VKM_U8, job(SCAN, SUM, VKM_U8)), SHAPE(2), VALUES(255, 2), VALUES(255, 1));
    add(suite, into(VKM_U64, job(COPY, SUM, VKM_I8)), SHAPE(2), VALUES(-1, 127),
        VALUES(UINT64_MAX, 127));
    add(suite, into(VKM_I8, job(COPY, SUM, VKM_F32)), SHAPE(4), VALUES(-300, -1.9, NAN, 128),
        VALUES(-128, -1, 0, 127));

    struct spec least = job(SCAN, MIN, VKM_I16);
    least.op.exclusive = true;
    add(suite, least, SHAPE(3), VALUES(5, -3, 4), VALUES(INT16_MAX, 5, -3));
}

static void add_bfloats(struct suite *suite) {
    /* In bf16 itself, 256 + 1 is 256. */
    add(suite, job(REDUCE, SUM, VKM_BF16), SHAPE(4096), VALUES(1), VALUES(4096));
    add(suite, job(SCAN, SUM, VKM_BF16), SHAPE(4), VALUES(256, 1, 1, 1),
        VALUES(256, 256, 258, 260));

    struct spec from_f32 = into(VKM_BF16, job(COPY, SUM, VKM_F32));
    add(suite, from_f32, SHAPE(5), VALUES(0x1.01p0, 0x1.03p0, 0x1.fefp127, 0x1.ffp127, NAN),
        VALUES(1, 0x1.04p0, 0x1.fep127, INFINITY, NAN));
    add(suite, from_f32, SHAPE(3), VALUES(0x1p-134, 0x1.1p-134, 0x3p-134),
        VALUES(0, 0x1p-133, 0x1p-132));
    /* By way of f32, each of these would become a tie and round the other way. */
    add(suite, into(VKM_BF16, job(COPY, SUM, VKM_F64)), SHAPE(3),
        VALUES(0x1.0100000001p0, 0x1.02ffffffffp0, 0x1.00000001p-134),
        VALUES(0x1.02p0, 0x1.02p0, 0x1p-133));

    add(suite, job(REDUCE, MAX, VKM_BF16), SHAPE(3), VALUES(0, 0x3p-133, 0x1p-133),
        VALUES(0x3p-133));
    add(suite, job(REDUCE, MIN, VKM_BF16), SHAPE(3), VALUES(0, -0x1p-133, 0x1p-133),
        VALUES(-0x1p-133));
    add(suite, into(VKM_F64, job(COPY, SUM, VKM_BF16)), SHAPE(2), VALUES(0x1p-133, -0x7fp-133),
        VALUES(0x1p-133, -0x7fp-133));
}

/* Some drivers flush f32 denormals as they convert, or round an f64 twice. */
static void add_conversions(struct suite *suite) {
    const struct values denormals = VALUES(0x1p-149, -0x3p-140, 0x7fffffp-149);
    add(suite, into(VKM_F64, job(COPY, SUM, VKM_F32)), SHAPE(3), denormals, denormals);
    add(suite, into(VKM_F64, job(REDUCE, SUM, VKM_F32)), SHAPE(2), VALUES(0x1p-133, -0x1p-128),
        VALUES(-0x1fp-133));
    add(suite, into(VKM_F64, job(SCAN, SUM, VKM_BF16)), SHAPE(2), VALUES(0x1p-133),
        VALUES(0x1p-133, 0x1p-132));
    add(suite, into(VKM_F64, job(REDUCE, PROD, VKM_F32)), SHAPE(2), VALUES(0x1p-140),
        VALUES(0x1p-280));
    add(suite, into(VKM_F32, job(COPY, SUM, VKM_F64)), SHAPE(5),
        VALUES(0x1p-150, 0x1.000001p-150, -0x3p-150, 0x1.ffffffp-127, 0x1.ffffffp127),
        VALUES(0, 0x1p-149, -0x1p-148, 0x1p-126, INFINITY));
    add(suite, into(VKM_F16, job(COPY, SUM, VKM_F64)), SHAPE(4),
        VALUES(0x1.0020000001p0, 0x1.005fffffffp0, 0x1.00000001p-25, 0x1.ffdfffffffp15),
        VALUES(0x1.004p0, 0x1.004p0, 0x1p-24, 65504));
}

static void add_softmaxes(struct suite *suite) {
    struct spec softmax = job(SOFTMAX, SUM, VKM_F32), zeroing = softmax, cold = softmax;
    struct spec logsumexp = job(REDUCE, LOGSUMEXP, VKM_F32);
    add(suite, softmax, SHAPE(36), VALUES(0), VALUES(1 / 36.0));
    add(suite, softmax, SHAPE(36), VALUES(200), VALUES(1 / 36.0));
    add(suite, softmax, SHAPE(2), VALUES(-1e4), VALUES(0.5));
    add(suite, softmax, SHAPE(32768), VALUES(-INFINITY, 0), VALUES(0, 1));
    add(suite, softmax, SHAPE(70000), VALUES(-INFINITY, 0), VALUES(0, 1));
    add(suite, softmax, SHAPE(2), VALUES(-FLT_MAX, FLT_MAX), VALUES(0, 1));
    add(suite, softmax, SHAPE(2), VALUES(-FLT_MAX), VALUES(0.5));
    add(suite, softmax, SHAPE(36), VALUES(-INFINITY), VALUES(NAN));
    add(suite, softmax, SHAPE(36), VALUES(1, INFINITY), VALUES(NAN));
    zeroing.op.masked_zero = true;
    add(suite, zeroing, SHAPE(36), VALUES(-INFINITY), VALUES(0));
    add(suite, zeroing, SHAPE(70000), VALUES(-INFINITY), VALUES(0));
    add(suite, zeroing, SHAPE(70000), VALUES(-INFINITY, NAN), VALUES(NAN));
    zeroing.op.log = true;
    add(suite, zeroing, SHAPE(36), VALUES(-INFINITY), VALUES(0));
    /* These temperatures have reciprocals, or give quotients, that are out of an f32's range. */
    cold.op.temperature = 1e-60;
    add(suite, cold, SHAPE(3), VALUES(1, 2, 2), VALUES(0, 0.5, 0.5));
    cold.op.temperature = 0.25;
    add(suite, cold, SHAPE(2), VALUES(FLT_MAX), VALUES(0.5));
    cold.op.temperature = 1e60;
    add(suite, cold, SHAPE(3), VALUES(-INFINITY, 1, 2), VALUES(0, 0.5, 0.5));

    add(suite, logsumexp, SHAPE(10), VALUES(-INFINITY), VALUES(-INFINITY));
    add(suite, logsumexp, SHAPE(10), VALUES(1, INFINITY, INFINITY), VALUES(INFINITY));
    add(suite, logsumexp, SHAPE(10), VALUES(INFINITY, NAN), VALUES(NAN));
}

static void add_empties(struct suite *suite) {
    const struct values none = {0};
    add(suite, job(REDUCE, SUM, VKM_F32), SHAPE(0), none, VALUES(0));
    add(suite, job(REDUCE, PROD, VKM_I64), SHAPE(0), none, VALUES(1));
    add(suite, job(REDUCE, MEAN, VKM_F32), SHAPE(0), none, VALUES(NAN));
    add(suite, job(REDUCE, LOGSUMEXP, VKM_F16), SHAPE(3, 0), none, VALUES(-INFINITY));
}

static void add_orders(struct suite *suite) {
    struct spec sort = job(SORT, SUM, VKM_F32), topk = job(TOPK, SUM, VKM_F32);
    suite_begin(suite, "sort/known");
    add(suite, sort, SHAPE(4), VALUES(NAN, 2, -INFINITY, -1), VALUES(-INFINITY, -1, 2, NAN));
    sort.op.indices = sort.op.without_keys = true;
    add(suite, sort, SHAPE(5), VALUES(-NAN, 1, -0.0, 0.0, -INFINITY), VALUES(4, 2, 3, 1, 0));
    add(suite, sort, SHAPE(4), VALUES(0.0, NAN, -0.0, -NAN), VALUES(0, 2, 1, 3));
    sort.op.descending = true;
    add(suite, sort, SHAPE(3), VALUES(1, 2, 1), VALUES(1, 0, 2));
    add(suite, sort, SHAPE(5), VALUES(-0.0, -NAN, 0.0, INFINITY, NAN), VALUES(1, 4, 3, 0, 2));
    sort = job(SORT, SUM, VKM_U32);
    sort.op.bits = (struct bits){4, 8};
    add(suite, sort, SHAPE(3), VALUES(0x02f, 0x110, 0x020), VALUES(0x110, 0x02f, 0x020));

    suite_begin(suite, "topk/known");
    topk.op.k = 2;
    topk.op.descending = true;
    add(suite, topk, SHAPE(4), VALUES(1, INFINITY, -NAN, 5), VALUES(NAN, INFINITY));
    topk.op.indices = topk.op.without_keys = true;
    add(suite, topk, SHAPE(4), VALUES(1, 1, 1, 5), VALUES(3, 0));
    add(suite, topk, SHAPE(70000), VALUES(1, 5), VALUES(69999, 0));
    topk.op.descending = false;
    add(suite, topk, SHAPE(4), VALUES(-NAN, 0.0, -0.0, -1), VALUES(3, 1));
}

static void add_counts(struct suite *suite) {
    struct spec values = job(HISTOGRAM, SUM, VKM_U32), digits = values;
    suite_begin(suite, "histogram/known");
    values.op.bins = 3;
    add(suite, values, SHAPE(70000), VALUES(2, 0), VALUES(1, 0, 69999));
    digits.op.bits = (struct bits){1, 2};
    digits.op.tile = 3;
    add(suite, digits, SHAPE(5), VALUES(2, 5, 7, 1, 4), VALUES(1, 2, 2, 0));
}

void add_known_cases(struct suite *suite) {
    suite_begin(suite, "known/small");
    add_extremes(suite, VKM_F16);
    add_extremes(suite, VKM_BF16);
    add_extremes(suite, VKM_F32);
    add_extremes(suite, VKM_F64);
    add_products(suite, VKM_F32, 0x1p100);
    add_products(suite, VKM_F64, 0x1p1000);
    add_other_result_types(suite);
    add_conversions(suite);
    add_softmaxes(suite);
    add_empties(suite);
    add_sums(suite);
    suite_begin(suite, "known/narrow");
    add_narrow_integers(suite);
    add_bfloats(suite);
    add_orders(suite);
    add_counts(suite);
}
