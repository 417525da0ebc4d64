/* Folds of more than 2^32 elements. The arrays are too slow to send or to fold on a CPU, so the
 * device builds each from a repeated pattern, whose results have closed forms. Windows of the
 * output are read back, and the device sums all of it. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "tests/conformance/cases/cases.h"
#include "tests/conformance/transcript.h"

enum {
    PERIOD = 1021, /* a prime, so that no tile, line or wrapped index falls in step with it */
    WINDOW = 2048,
    MOST_SEGMENTS = 3,
    GUARD_BYTES = 4096,
    SPIKE_FROM_END = 777, /* past the power of two, since every array has more than this beyond */
    SPIKE = 30,           /* outweighs 2^32 of the pattern's values, but only about fourfold */
};

struct huge {
    const struct spec *spec;
    struct lines lines;
    uint64_t count, out_count;
    uint64_t pattern[PERIOD]; /* from 1 to 8 */
    real exponentials;        /* the sum of exp() over the whole input */
    vkm_tensor x, out;
};

/* A spike is one element far above the pattern, which only a kernel that reads to the end sees. */
static bool has_spike(const struct spec *spec) {
    return spec->op.kind == SOFTMAX || spec->op.fold == ARGMAX;
}

/* Returns how many of 0 ... count-1 leave this remainder when divided by PERIOD. */
static uint64_t occurrences(uint64_t remainder, uint64_t count) {
    return count / PERIOD + (remainder < count % PERIOD);
}

static uint64_t line_sum(const struct huge *huge, uint64_t first, uint64_t count) {
    uint64_t sum = 0;
    for (uint64_t i = 0; i < PERIOD && i < count; i++)
        sum += occurrences(i, count) * huge->pattern[(first + i * huge->lines.inner) % PERIOD];
    return sum;
}

static real expected(const struct huge *huge, uint64_t index) {
    const struct spec *spec = huge->spec;
    uint64_t length = huge->lines.length, inner = huge->lines.inner;
    uint64_t spike = huge->count - SPIKE_FROM_END, position = index / inner % length;
    if (spec->op.fold == ARGMAX)
        return spike;
    if (spec->op.kind == SOFTMAX)
        return expl(index == spike ? SPIKE : huge->pattern[index % PERIOD]) / huge->exponentials;
    uint64_t sum = spec->op.kind == REDUCE
                       ? line_sum(huge, index / inner * length * inner + index % inner, length)
                   : spec->op.reverse ? line_sum(huge, index, length - position)
                                      : line_sum(huge, index - position * inner, position + 1);
    return convert(sum, VKM_U64, huge->out.dtype);
}

/* Returns the sum of a sum's or a scan's results, modulo 2^64. That is each element times the
 * number of results that hold it, gathered by the remainder of its index. */
static uint64_t expected_checksum(const struct huge *huge) {
    struct lines lines = huge->lines;
    uint64_t weights[PERIOD] = {0}, sum = 0;
    for (uint64_t r = 0; r < PERIOD; r++) {
        uint64_t count = occurrences(r, lines.length), weight = count;
        uint64_t positions = count * r + count * (count - 1) / 2 * PERIOD;
        if (huge->spec->op.kind == SCAN)
            weight = huge->spec->op.reverse ? positions + count : count * lines.length - positions;
        for (uint64_t c = 0; c < PERIOD; c++)
            weights[(r * lines.inner + c) % PERIOD] += weight * occurrences(c, lines.inner);
    }
    uint64_t plane = lines.length * lines.inner % PERIOD;
    for (uint64_t o = 0; o < PERIOD; o++)
        for (uint64_t r = 0; r < PERIOD; r++)
            sum +=
                occurrences(o, lines.outer) * weights[r] * huge->pattern[(o * plane + r) % PERIOD];
    return sum;
}

static bool build_input(struct run *run, struct huge *huge) {
    vkm_dtype type = huge->spec->op.dtype;
    size_t size = type_size(type);
    struct random random = {huge->spec->seed};
    void *values = allocate(PERIOD, size);
    for (uint64_t i = 0; i < PERIOD; i++) {
        huge->pattern[i] = random_between(&random, 1, 8);
        store(type, values, i, huge->pattern[i]);
        huge->exponentials += occurrences(i, huge->count) * expl(huge->pattern[i]);
    }
    /* The pattern runs on past the input's end, where it would spoil a sum that read too far. */
    uint64_t rows = huge->count / PERIOD + 2, spike = huge->count - SPIKE_FROM_END;
    vkm_tensor repeated = vkm_matrix(type, values, rows, PERIOD);
    vkm_tensor whole = vkm_matrix(type, NULL, rows, PERIOD);
    repeated.flags = VKM_TENSOR_STRIDED;
    repeated.strides[1] = 1;
    bool passed =
        succeeds(run, vkm_buffer_alloc(run->client, rows * PERIOD * size, &whole.buffer)) &&
        succeeds(run, vkm_copy(run->client, &repeated, &whole, NULL));
    huge->x.buffer = whole.buffer;
    if (passed && has_spike(huge->spec)) {
        store(type, values, 0, SPIKE);
        huge->exponentials += expl(SPIKE) - expl(huge->pattern[spike % PERIOD]);
        passed = succeeds(run, vkm_buffer_write(whole.buffer, spike * size, values, size));
    }
    free(values);
    return passed;
}

static bool is_close(const struct huge *huge, real got, real want) {
    real tolerance = huge->spec->op.kind == SOFTMAX ? SOFTMAX_TOLERANCE
                     : huge->out.dtype == VKM_F32   ? SUM_TOLERANCE
                                                    : 0;
    return fabsl(got - want) <= tolerance * want;
}

static bool check_window(struct run *run, const struct huge *huge, uint64_t middle) {
    size_t size = type_size(huge->out.dtype);
    uint64_t first = middle < WINDOW / 2 ? 0 : middle - WINDOW / 2;
    if (first >= huge->out_count)
        return true;
    uint64_t count = huge->out_count - first < WINDOW ? huge->out_count - first : WINDOW;
    void *values = allocate(count, size);
    bool passed =
        succeeds(run, vkm_buffer_read(huge->out.buffer, first * size, values, count * size)) &&
        transcript_note(run, values, count * size);
    for (uint64_t i = 0; passed && i < count; i++) {
        real got = load(huge->out.dtype, values, i), want = expected(huge, first + i);
        if (!is_close(huge, got, want))
            passed = fail(run, "out[%" PRIu64 "] is %.20Lg, want %.20Lg", first + i, got, want);
    }
    free(values);
    return passed;
}

/* Checks windows around each power of two at which an index or a byte offset could wrap, and at
 * random. */
static bool check_windows(struct run *run, const struct huge *huge) {
    struct random random = {huge->spec->seed};
    int bits = ilogbl(huge->out_count);
    bool passed = check_window(run, huge, 0) && check_window(run, huge, huge->out_count);
    for (int i = 0; passed && i < 5 && i <= bits; i++)
        passed = check_window(run, huge, UINT64_C(1) << (bits - i)) &&
                 check_window(run, huge, random_below(&random, huge->out_count));

    uint8_t guard[GUARD_BYTES], zeros[GUARD_BYTES] = {0};
    uint64_t end = vkm_buffer_size(huge->out.buffer) - GUARD_BYTES;
    return passed && succeeds(run, vkm_buffer_read(huge->out.buffer, end, guard, GUARD_BYTES)) &&
           same_bytes(run, guard, zeros, GUARD_BYTES, "the guard after the output changed");
}

static bool fold_output(struct run *run, const struct huge *huge, enum fold fold, vkm_dtype type,
                        real want) {
    struct op op = {.kind = REDUCE, .fold = fold, .dtype = huge->out.dtype, .out_dtype = type};
    vkm_tensor out = {.dtype = type, .data = allocate(1, type_size(type))};
    bool passed = succeeds(run, run_op(run, &op, &huge->out, &out));
    real got = load(type, out.data, 0);
    free(out.data);
    return passed && (is_close(huge, got, want) ||
                      fail(run, "the whole output folds to %.20Lg, want %.20Lg", got, want));
}

static bool check_whole(struct run *run, const struct huge *huge) {
    if (huge->out_count == 1)
        return true;
    /* An element that softmax left unwritten is still zero, and so the smallest. */
    if (huge->spec->op.kind == SOFTMAX)
        return fold_output(run, huge, MIN, VKM_F32, expl(1) / huge->exponentials) &&
               fold_output(run, huge, SUM, VKM_F64, 1);
    vkm_dtype type = huge->out.dtype == VKM_U32 ? VKM_U32 : VKM_U64;
    return fold_output(run, huge, SUM, type, wrap(type, expected_checksum(huge)));
}

/* Runs the job. If it has segments, each row of the spec's shape is one of them. */
static vkm_status run_huge(struct run *run, struct huge *huge) {
    if (!huge->spec->op.segments.dtype)
        return run_op(run, &huge->spec->op, &huge->x, &huge->out);
    uint64_t offsets[MOST_SEGMENTS + 1];
    for (uint64_t i = 0; i <= huge->lines.outer; i++)
        offsets[i] = i * huge->lines.length;
    vkm_tensor inputs[INPUTS] = {huge->x, [INPUT_SEGMENTS] =
                                              vkm_vector(VKM_I64, offsets, huge->lines.outer + 1)};
    vkm_tensor out = huge->out;
    inputs[INPUT_X].ndim = out.ndim = 1;
    inputs[INPUT_X].shape[0] = huge->count;
    out.shape[0] = huge->out_count;
    struct op flat = huge->spec->op;
    flat.has_axis = false;
    return run_op(run, &flat, inputs, &out);
}

static bool check_huge(struct run *run, const struct spec *spec) {
    struct shape shape = op_result_shape(&spec->op);
    struct huge huge = {.spec = spec,
                        .lines = op_lines(&spec->op),
                        .count = shape_count(&spec->op.shape),
                        .out_count = shape_count(&shape),
                        .x = shape_tensor(&spec->op.shape, spec->op.dtype),
                        .out = shape_tensor(&shape, op_result_type(&spec->op))};
    uint64_t out_size = huge.out_count * type_size(huge.out.dtype) + GUARD_BYTES;
    bool passed = build_input(run, &huge) &&
                  succeeds(run, vkm_buffer_alloc(run->client, out_size, &huge.out.buffer)) &&
                  succeeds(run, run_huge(run, &huge)) && check_windows(run, &huge) &&
                  check_whole(run, &huge);
    vkm_buffer_free(huge.x.buffer);
    vkm_buffer_free(huge.out.buffer);
    return passed;
}

static void add(struct suite *suite, struct op op) {
    struct spec spec = {.op = op};
    spec.op.has_axis = true;
    spec.x.memory = spec.out.memory = RESIDENT;
    spec.op.axis = 1;
    spec.data = WHOLE;
    suite_add(suite, check_huge, spec);
}

static void add_few_segments(struct suite *suite, unsigned bits) {
    uint64_t n = (UINT64_C(1) << bits) + 70001;
    const struct op ops[] = {
        {.kind = SCAN, .dtype = VKM_U32, .shape = SHAPE(1, n)},
        {.kind = SCAN, .dtype = VKM_U32, .shape = SHAPE(MOST_SEGMENTS, n), .reverse = true},
        {.kind = REDUCE, .dtype = VKM_F32, .shape = SHAPE(MOST_SEGMENTS, n)},
        {.kind = REDUCE, .fold = ARGMAX, .dtype = VKM_F32, .shape = SHAPE(1, n)},
        {.kind = SOFTMAX, .dtype = VKM_F32, .shape = SHAPE(1, n)},
    };
    suite_begin(suite, "segments/huge/few");
    for (size_t i = 0; i < COUNT(ops); i++) {
        struct op op = ops[i];
        op.segments = (struct operand){VKM_I64, SHAPE(op.shape.dims[0] + 1)};
        suite->optional = i != 2;
        add(suite, op);
    }
}

void add_huge_fold_cases(struct suite *suite, unsigned bits) {
    /* This is a multiple of 8, for the kernels that load vectors; the odd lengths take
     * the others. */
    uint64_t n = (UINT64_C(1) << bits) + 70008;
    const struct op ops[] = {
        {.kind = SCAN, .dtype = VKM_U32, .shape = SHAPE(1, n)},
        {.kind = SCAN, .dtype = VKM_U32, .shape = SHAPE(1, n + 1), .reverse = true},
        {.kind = REDUCE, .dtype = VKM_U32, .out_dtype = VKM_U64, .shape = SHAPE(1, n + 1)},
        {.kind = REDUCE, .dtype = VKM_F32, .shape = SHAPE(1, n)},
        {.kind = REDUCE, .fold = ARGMAX, .dtype = VKM_F32, .shape = SHAPE(1, n)},
        {.kind = SOFTMAX, .dtype = VKM_F32, .shape = SHAPE(1, n)},
        {.kind = REDUCE, .dtype = VKM_U8, .shape = SHAPE(1, n + 1)},
        {.kind = REDUCE, .fold = ARGMAX, .dtype = VKM_BF16, .shape = SHAPE(1, n)},
        {.kind = SCAN, .dtype = VKM_I8, .out_dtype = VKM_U32, .shape = SHAPE(1, n)},
        /* These two fold a strided axis. */
        {.kind = SCAN, .dtype = VKM_U32, .shape = SHAPE(1, n / 1000 + 1, 1000)},
        {.kind = REDUCE, .dtype = VKM_U32, .shape = SHAPE(1, n / 1000 + 1, 1000)},
        /* These have n rows, or n columns. */
        {.kind = SCAN, .dtype = VKM_F16, .shape = SHAPE(n + 1, 2)},
        {.kind = REDUCE, .dtype = VKM_F16, .shape = SHAPE(n + 1, 2)},
        {.kind = REDUCE, .dtype = VKM_F16, .shape = SHAPE(1, 2, n + 1)},
    };
    suite_begin(suite, "huge");
    for (size_t i = 0; i < COUNT(ops); i++) {
        suite->optional = ops[i].dtype != VKM_F32 && i > 0;
        add(suite, ops[i]);
    }
    add_few_segments(suite, (bits < 32 ? bits : 32) - 4);
}
