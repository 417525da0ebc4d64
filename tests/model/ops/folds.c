/* The rules of scan, reduce, softmax and sort_offset, which all fold lines of x. */
#include <stdlib.h>

#include "tests/model/rules.h"

/* ---- Types and shapes ---- */

static vkm_dtype default_type(const struct op *op) {
    if (is_float(op->dtype) || op_is_min_or_max(op))
        return op->dtype;
    if (op_gives_float(op))
        return VKM_F64;
    if (type_size(op->dtype) < 4)
        return is_signed(op->dtype) ? VKM_I64 : VKM_U64;
    return op->dtype;
}

static vkm_dtype working_type(const struct op *op, vkm_dtype result) {
    vkm_dtype x = op->dtype;
    if (op_is_argmin_or_argmax(op))
        result = x;
    if (is_float(x) && !is_float(result))
        return result;
    if (is_float(x))
        return type_size(x) == 8 || type_size(result) == 8 ? VKM_F64 : VKM_F32;
    if (is_float(result))
        return VKM_F64;
    if (op_is_min_or_max(op) && is_signed(x) && !is_signed(result))
        return x;
    return type_size(result) > type_size(x) ? result : x;
}

static struct shape reduced_shape(const struct op *op) {
    if (op->segments.dtype)
        return SHAPE(op->segments.shape.dims[0] - 1);
    struct shape result = {0};
    for (int d = 0; d < (int)op->shape.ndim; d++) {
        if (op->has_axis && d != op_axis(op))
            result.dims[result.ndim++] = op->shape.dims[d];
        else if (op->keepdims)
            result.dims[result.ndim++] = 1;
    }
    return result;
}

/* ---- What the checks share ---- */

/* Returns an element of x in the working type. */
static real input(const struct check *check, uint64_t index) {
    return convert(source_value(&check->outcome.inputs[INPUT_X], index), check->op->dtype,
                   check->working);
}

static real tolerance(const struct check *check, real for_f32) {
    return check->working == VKM_F64 ? F64_TOLERANCE : for_f32;
}

/* Returns the relative error of one rounding. */
static real rounding(vkm_dtype type) {
    return type == VKM_F64 ? 0x1p-53L : 0x1p-24L;
}

/* ---- Sums, products, min and max ---- */

/* A fold of the terms so far. */
struct total {
    real value;
    real lost;      /* what rounding has taken from a sum, to be given back */
    real magnitude; /* the sum of the terms' magnitudes */
    bool fractions; /* some term is not an integer */
    uint64_t count;
};

/* Adds a term by compensated (Neumaier) summation. */
static void add(struct total *total, real term) {
    real sum = total->value + term;
    if (isfinite(sum))
        total->lost += fabsl(total->value) >= fabsl(term) ? total->value - sum + term
                                                          : term - sum + total->value;
    total->value = sum;
}

static struct total identity(const struct check *check) {
    enum fold fold = check->op->fold;
    return (struct total){.value = fold == MIN   ? highest(check->working)
                                   : fold == MAX ? lowest(check->working)
                                                 : fold == PROD};
}

/* Compares as min and max do, with -0 below +0. */
static bool is_below(real a, real b) {
    return a < b || (a == b && signbit(a) && !signbit(b));
}

static void fold_in(const struct check *check, struct total *total, real x) {
    enum fold fold = check->op->fold;
    total->count++;
    if (fold == MIN || fold == MAX) {
        if (isnan(x) || (fold == MIN ? is_below(x, total->value) : is_below(total->value, x)))
            total->value = x;
    } else if (!is_float(check->working)) {
        uint64_t a = to_bits(total->value), b = to_bits(x);
        total->value = wrap(check->working, fold == PROD ? a * b : a + b);
    } else if (fold == PROD) {
        total->value *= x;
    } else {
        add(total, x);
        total->magnitude += fabsl(x);
        total->fractions = total->fractions || x != rintl(x);
    }
}

static void expect_total(struct check *check, uint64_t index, const struct total *total) {
    enum fold fold = check->op->fold;
    real want = total->value, slack, unit = rounding(check->working);
    if (fold == MIN || fold == MAX || !is_float(check->working)) {
        slack = EXACT;
    } else if (fold == PROD) {
        slack = fabsl(want) * expm1((double)(total->count * unit));
    } else {
        want += total->lost;
        slack = tolerance(check, SUM_TOLERANCE) * total->magnitude;
        if (fold == MEAN) {
            want /= total->count;
            slack /= total->count;
        } else if (!total->fractions && total->magnitude * unit <= 1) {
            slack = 0; /* no order of adding these ever rounds */
        }
    }
    expect_number(check, OUT, index, check->working, want, slack);
}

/* A running sum of floats does not step against the term that it takes in, nor move at a zero. */
static void expect_order(struct check *check, uint64_t from, uint64_t to, real term) {
    if (check->op->fold != SUM || !is_float(check->working) || !is_float(check->types[OUT]))
        return;
    real before = output_value(check, OUT, from), after = output_value(check, OUT, to);
    if ((term >= 0 && after < before) || (term <= 0 && after > before))
        reject(check, OUT, to, "after %.20Lg and a term of %.6Lg", before, term);
}

static void check_scan_line(struct check *check, uint64_t first) {
    const struct op *op = check->op;
    struct lines lines = check->lines;
    struct total total = identity(check);
    if (op->has_initial)
        fold_in(check, &total,
                is_float(check->working) ? convert(op->initial, VKM_F64, check->working)
                                         : op->initial);
    else if (op->exclusive && (op->fold == MIN || op->fold == MAX))
        fold_in(check, &total,
                op->fold == MIN ? highest(check->types[OUT]) : lowest(check->types[OUT]));
    for (uint64_t i = 0, previous = 0; i < lines.length; i++) {
        uint64_t index = first + (op->reverse ? lines.length - 1 - i : i) * lines.inner;
        if (i > 0)
            expect_order(check, previous, index, input(check, op->exclusive ? previous : index));
        previous = index;
        if (op->exclusive)
            expect_total(check, index, &total);
        fold_in(check, &total, input(check, index));
        if (!op->exclusive)
            expect_total(check, index, &total);
    }
}

static void check_sort_offset(struct check *check) {
    uint64_t groups = check->op->shape.dims[0], digits = check->op->shape.dims[1];
    struct total total = identity(check);
    for (uint64_t digit = 0; digit < digits; digit++) {
        for (uint64_t group = 0; group < groups; group++) {
            expect_total(check, group * digits + digit, &total);
            fold_in(check, &total, input(check, group * digits + digit));
        }
    }
}

static void check_fold(struct check *check, uint64_t first, uint64_t line) {
    struct total total = identity(check);
    for (uint64_t i = 0; i < check->lines.length; i++)
        fold_in(check, &total, input(check, first + i * check->lines.inner));
    expect_total(check, line, &total);
}

/* The first NaN wins, or else the first of equal extremes. */
static void check_arg(struct check *check, uint64_t first, uint64_t line) {
    uint64_t winner = 0;
    real best = input(check, first);
    for (uint64_t i = 1; i < check->lines.length && !isnan(best); i++) {
        real x = input(check, first + i * check->lines.inner);
        if (isnan(x) || (check->op->fold == ARGMIN ? x < best : x > best)) {
            best = x;
            winner = i;
        }
    }
    expect_number(check, OUT, line, VKM_U64, winner, EXACT);
}

/* ---- Softmax and logsumexp ---- */

struct logit {
    real value;  /* is kept times the temperature, so that differences are exact without a mask */
    real drift;  /* how far the documented rounding of `x / temperature + mask` may move it */
    real weight; /* the exponential, relative to that of the largest logit */
};

static real mask_at(const struct check *check, uint64_t index) {
    const struct op *op = check->op;
    return source_value(&check->outcome.inputs[INPUT_SECOND],
                        broadcast_index(&op->second.shape, &op->shape, index));
}

static struct logit logit_at(const struct check *check, uint64_t index, real temperature) {
    struct logit logit = {.value = input(check, index)};
    if (check->op->second.dtype == VKM_U8) {
        if (mask_at(check, index) == 0)
            logit.value = -INFINITY;
    } else if (check->op->second.dtype) {
        real x = logit.value;
        logit.value += mask_at(check, index) * temperature;
        /* The quotient and the sum may each be rounded once. */
        if (isfinite(logit.value))
            logit.drift = (fabsl(x) + fabsl(logit.value)) / temperature *
                          rounding(check->outcome.has_f64 ? VKM_F64 : VKM_F32);
    }
    return logit;
}

static void check_exponentials(struct check *check, uint64_t first, uint64_t line,
                               struct logit *logits) {
    const struct op *op = check->op;
    uint64_t length = check->lines.length, step = check->lines.inner;
    real temperature = op->temperature != 0 ? op->temperature : 1;
    real allowed = tolerance(check, SOFTMAX_TOLERANCE), top = -INFINITY, shared_drift = 0;
    for (uint64_t i = 0; i < length; i++) {
        logits[i] = logit_at(check, first + i * step, temperature);
        if (isnan(logits[i].value) || logits[i].value > top)
            top = logits[i].value;
    }
    if (!isfinite(top)) {
        if (op->kind == REDUCE)
            expect_number(check, OUT, line, VKM_F64, top, 0);
        for (uint64_t i = 0; op->kind == SOFTMAX && i < length; i++)
            expect_number(check, OUT, first + i * step, VKM_F64,
                          top < 0 && op->masked_zero ? 0 : NAN, 0);
        return;
    }

    struct total total = {0};
    for (uint64_t i = 0; i < length; i++) {
        logits[i].value = (logits[i].value - top) / temperature;
        logits[i].weight = expl(logits[i].value);
        add(&total, logits[i].weight);
        if (logits[i].weight > 0)
            shared_drift += logits[i].weight * logits[i].drift;
    }
    real sum = total.value + total.lost, log_sum = logl(sum);
    if (op->kind == REDUCE)
        expect_number(check, OUT, line, VKM_F64, top + log_sum,
                      allowed * fmaxl(1, fabsl(top + log_sum)));
    for (uint64_t i = 0; op->kind == SOFTMAX && i < length; i++) {
        real drift = logits[i].drift + shared_drift / sum;
        real want = op->log ? logits[i].value - log_sum : logits[i].weight / sum;
        expect_number(check, OUT, first + i * step, VKM_F64, want,
                      op->log ? allowed * fmaxl(1, fabsl(want)) + drift
                              : (allowed + drift) * want + SOFTMAX_FLOOR);
    }
}

/* ---- The operations ---- */

static void check_lines(struct check *check) {
    const struct op *op = check->op;
    struct lines lines = check->lines;
    bool exponential = op->kind == SOFTMAX || op->fold == LOGSUMEXP;
    struct logit *logits = allocate(exponential ? lines.length : 0, sizeof *logits);
    for (uint64_t line = 0; line < lines.outer * lines.inner; line++) {
        uint64_t first = line_start(lines, line);
        if (exponential)
            check_exponentials(check, first, line, logits);
        else if (op->kind == SCAN)
            check_scan_line(check, first);
        else if (op_is_argmin_or_argmax(op))
            check_arg(check, first, line);
        else
            check_fold(check, first, line);
    }
    free(logits);
}

const struct op_rules scan_rules = {
    .name = "scan",
    .inputs = {"x", [INPUT_SEGMENTS] = "segments"},
    .outputs = {"out"},
    .last_axis = true,
    .default_type = default_type,
    .working_type = working_type,
    .check = check_lines,
};

const struct op_rules reduce_rules = {
    .name = "reduce",
    .inputs = {"x", [INPUT_SEGMENTS] = "segments"},
    .outputs = {"out"},
    .default_type = default_type,
    .working_type = working_type,
    .result_shape = reduced_shape,
    .check = check_lines,
};

const struct op_rules softmax_rules = {
    .name = "softmax",
    .inputs = {"x", "mask", "segments"},
    .outputs = {"out"},
    .last_axis = true,
    .default_type = default_type,
    .working_type = working_type,
    .check = check_lines,
};

const struct op_rules sort_offset_rules = {
    .name = "sort_offset",
    .inputs = {"counts"},
    .outputs = {"out"},
    .default_type = default_type,
    .working_type = working_type,
    .check = check_sort_offset,
};
