#include "reference.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* A slack that allows no error, not even in the sign of a zero. */
#define EXACT (-1.0L)

struct check {
    struct run *run;
    const struct spec *spec;
    const void *x, *mask, *out;
    vkm_dtype working, result;
    struct lines lines;
    uint64_t wrong;
    char first_wrong[256];
};

bool reference_allows(real got, vkm_dtype result, vkm_dtype from, real want, real slack) {
    real rounded = convert(want, from, result);
    if (isnan(rounded) ? isnan(got)
                       : got == rounded && (slack != EXACT || !signbit(got) == !signbit(rounded)))
        return true;
    return isfinite(want) && slack > 0 && got >= convert(want - slack, from, result) &&
           got <= convert(want + slack, from, result);
}

static void expect(struct check *check, uint64_t index, vkm_dtype from, real want, real slack) {
    real got = load(check->result, check->out, index);
    if (reference_allows(got, check->result, from, want, slack))
        return;
    if (check->wrong++ == 0)
        snprintf(check->first_wrong, sizeof check->first_wrong,
                 "out[%" PRIu64 "] is %.20Lg, want %.20Lg within %.3Lg", index, got,
                 slack > 0 ? want : convert(want, from, check->result), fmaxl(slack, 0));
}

static real input(const struct check *check, uint64_t index) {
    return convert(load(check->spec->dtype, check->x, index), check->spec->dtype, check->working);
}

static real tolerance(const struct check *check, real for_f32) {
    return check->working == VKM_F64 ? F64_TOLERANCE : for_f32;
}

/* The relative error of one rounding. */
static real rounding(vkm_dtype type) {
    return type == VKM_F64 ? 0x1p-53L : 0x1p-24L;
}

/* ---- Sums, products, min and max ---- */

struct total {
    real value;
    real lost;      /* what rounding has taken from a sum, to be given back */
    real magnitude; /* the sum of the terms' magnitudes */
    bool fractions; /* some term is not an integer */
    uint64_t count;
};

static void add(struct total *total, real term) {
    real sum = total->value + term;
    if (isfinite(sum))
        total->lost += fabsl(total->value) >= fabsl(term) ? total->value - sum + term
                                                          : term - sum + total->value;
    total->value = sum;
}

static struct total identity(const struct check *check) {
    enum fold fold = check->spec->fold;
    return (struct total){.value = fold == MIN   ? highest(check->working)
                                   : fold == MAX ? lowest(check->working)
                                                 : fold == PROD};
}

static bool is_below(real a, real b) {
    return a < b || (a == b && signbit(a) && !signbit(b));
}

static void fold_in(const struct check *check, struct total *total, real x) {
    enum fold fold = check->spec->fold;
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
    enum fold fold = check->spec->fold;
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
    expect(check, index, check->working, want, slack);
}

/* A running sum of floats does not step against the term that it takes in, nor move at a zero. */
static void expect_order(struct check *check, uint64_t from, uint64_t to, real term) {
    if (check->spec->fold != SUM || !is_float(check->working) || !is_float(check->result))
        return;
    real before = load(check->result, check->out, from),
         after = load(check->result, check->out, to);
    bool against = (term >= 0 && after < before) || (term <= 0 && after > before);
    if (against && check->wrong++ == 0)
        snprintf(check->first_wrong, sizeof check->first_wrong,
                 "out[%" PRIu64 "] goes from %.20Lg to %.20Lg on adding %.6Lg", to, before, after,
                 term);
}

static void check_scan(struct check *check, uint64_t first) {
    const struct spec *spec = check->spec;
    struct lines lines = check->lines;
    struct total total = identity(check);
    if (spec->has_initial)
        fold_in(check, &total,
                is_float(check->working) ? convert(spec->initial, VKM_F64, check->working)
                                         : spec->initial);
    else if (spec->exclusive && (spec->fold == MIN || spec->fold == MAX))
        fold_in(check, &total, spec->fold == MIN ? highest(check->result) : lowest(check->result));
    for (uint64_t i = 0, previous = 0; i < lines.length; i++) {
        uint64_t index = first + (spec->reverse ? lines.length - 1 - i : i) * lines.inner;
        if (i > 0)
            expect_order(check, previous, index, input(check, spec->exclusive ? previous : index));
        previous = index;
        if (spec->exclusive)
            expect_total(check, index, &total);
        fold_in(check, &total, input(check, index));
        if (!spec->exclusive)
            expect_total(check, index, &total);
    }
}

static void check_sort_offset(struct check *check) {
    uint64_t groups = check->spec->shape.dims[0], digits = check->spec->shape.dims[1];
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

static void check_arg(struct check *check, uint64_t first, uint64_t line) {
    uint64_t winner = 0;
    real best = input(check, first);
    for (uint64_t i = 1; i < check->lines.length && !isnan(best); i++) {
        real x = input(check, first + i * check->lines.inner);
        if (isnan(x) || (check->spec->fold == ARGMIN ? x < best : x > best)) {
            best = x;
            winner = i;
        }
    }
    expect(check, line, VKM_U64, winner, EXACT);
}

/* ---- Softmax and logsumexp ---- */

struct logit {
    real value;  /* times the temperature, so that differences are exact without a float mask */
    real doubt;  /* how far the documented rounding of `x / temperature + mask` may move it */
    real weight; /* its exponential, relative to the largest one's */
};

static real mask_at(const struct check *check, uint64_t index) {
    const struct spec *spec = check->spec;
    return load(spec->mask_dtype, check->mask,
                broadcast_index(&spec->mask_shape, &spec->shape, index));
}

static struct logit logit_at(const struct check *check, uint64_t index, real temperature) {
    struct logit logit = {.value = input(check, index)};
    if (check->spec->mask_dtype == VKM_U8) {
        if (mask_at(check, index) == 0)
            logit.value = -INFINITY;
    } else if (check->spec->mask_dtype) {
        real x = logit.value;
        logit.value += mask_at(check, index) * temperature;
        /* One rounding of the quotient and one of the sum. */
        if (isfinite(logit.value))
            logit.doubt = (fabsl(x) + fabsl(logit.value)) / temperature *
                          rounding(check->run->has_f64 ? VKM_F64 : VKM_F32);
    }
    return logit;
}

static void check_exponentials(struct check *check, uint64_t first, uint64_t line,
                               struct logit *logits) {
    const struct spec *spec = check->spec;
    uint64_t length = check->lines.length, step = check->lines.inner;
    real temperature = spec->temperature != 0 ? spec->temperature : 1;
    real allowed = tolerance(check, SOFTMAX_TOLERANCE), top = -INFINITY, shared_doubt = 0;
    for (uint64_t i = 0; i < length; i++) {
        logits[i] = logit_at(check, first + i * step, temperature);
        if (isnan(logits[i].value) || logits[i].value > top)
            top = logits[i].value;
    }
    if (!isfinite(top)) {
        if (spec->operation == REDUCE)
            expect(check, line, VKM_F64, top, 0);
        for (uint64_t i = 0; spec->operation == SOFTMAX && i < length; i++)
            expect(check, first + i * step, VKM_F64, top < 0 && spec->masked_zero ? 0 : NAN, 0);
        return;
    }

    struct total total = {0};
    for (uint64_t i = 0; i < length; i++) {
        logits[i].value = (logits[i].value - top) / temperature;
        logits[i].weight = expl(logits[i].value);
        add(&total, logits[i].weight);
        if (logits[i].weight > 0)
            shared_doubt += logits[i].weight * logits[i].doubt;
    }
    real sum = total.value + total.lost, log_sum = logl(sum);
    if (spec->operation == REDUCE)
        expect(check, line, VKM_F64, top + log_sum, allowed * fmaxl(1, fabsl(top + log_sum)));
    for (uint64_t i = 0; spec->operation == SOFTMAX && i < length; i++) {
        real doubt = logits[i].doubt + shared_doubt / sum;
        real want = spec->log ? logits[i].value - log_sum : logits[i].weight / sum;
        expect(check, first + i * step, VKM_F64, want,
               spec->log ? allowed * fmaxl(1, fabsl(want)) + doubt
                         : (allowed + doubt) * want + SOFTMAX_FLOOR);
    }
}

static void check_lines(struct check *check) {
    const struct spec *spec = check->spec;
    struct lines lines = check->lines;
    bool exponential = spec->operation == SOFTMAX || spec->fold == LOGSUMEXP;
    struct logit *logits = allocate(exponential ? lines.length : 0, sizeof *logits);
    for (uint64_t line = 0; line < lines.outer * lines.inner; line++) {
        uint64_t first = line_start(lines, line);
        if (exponential)
            check_exponentials(check, first, line, logits);
        else if (spec->operation == SCAN)
            check_scan(check, first);
        else if (spec_gives_index(spec))
            check_arg(check, first, line);
        else
            check_fold(check, first, line);
    }
    free(logits);
}

bool reference_check(struct run *run, const struct spec *spec, const void *x, const void *mask,
                     const void *out) {
    struct check check = {.run = run,
                          .spec = spec,
                          .x = x,
                          .mask = mask,
                          .out = out,
                          .working = spec_working_type(spec),
                          .result = spec_result_type(spec),
                          .lines = spec_lines(spec)};
    struct shape shape = spec_result_shape(spec);
    uint64_t count = shape_count(&shape);
    if (spec->operation == COPY)
        for (uint64_t i = 0; i < count; i++)
            expect(&check, i, spec->dtype, load(spec->dtype, x, i), EXACT);
    else if (spec->operation == SORT_OFFSET)
        check_sort_offset(&check);
    else
        check_lines(&check);
    return check.wrong == 0 || fail(run, "%s (%" PRIu64 " of %" PRIu64 " wrong)", check.first_wrong,
                                    check.wrong, count);
}
