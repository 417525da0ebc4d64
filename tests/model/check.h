/* One comparison of a step's outputs with their right answers, and the error bounds. */
#pragma once

#include <math.h>

#include "proto/error.h"
#include "tests/model/op.h"
#include "tests/model/source.h"

/* The documented bounds for f32 arithmetic, and the one that replaces both for f64. */
#define SUM_TOLERANCE 1e-5L
#define SOFTMAX_TOLERANCE 5e-5L
#define F64_TOLERANCE 1e-12L
/* A softmax may also be wrong by this much, however small the right answer is. */
#define SOFTMAX_FLOOR 1e-30L

/* As a slack, this allows no error, not even in the sign of a zero. */
#define EXACT (-1.0L)

/* What a step read and wrote. Outputs are dense, in C order; one that the op lacks is NULL. */
struct outcome {
    struct source inputs[INPUTS];
    const void *outputs[OUTPUTS];
    bool has_f64;     /* the device has f64 arithmetic, in which softmax adds a float mask */
    bool exact_zeros; /* a zero from map must have the sign that IEEE 754 gives it */
};

/* reference.c fills this in, and hands it to the operation's own check. */
struct check {
    const struct op *op;
    struct outcome outcome;
    uint64_t first, count; /* the outputs' arrays hold only this window of the result */

    vkm_dtype working, types[OUTPUTS];
    const char *const *names; /* of the outputs */
    struct shape shape;       /* of the whole result */
    struct lines lines;       /* of x */

    uint64_t wrong;      /* counts the wrong elements */
    struct error *error; /* describes the first of them */
};

/* True if `got`, of type `result`, is what some number within `slack` of `want`, of type `from`,
 * converts to. */
static inline bool is_within(real got, vkm_dtype result, vkm_dtype from, real want, real slack) {
    real rounded = convert(want, from, result);
    if (got == rounded)
        return got != 0 || slack != EXACT || !signbit(got) == !signbit(rounded);
    if (isnan(rounded) && isnan(got))
        return true;
    return isfinite(want) && slack > 0 && got >= convert(want - slack, from, result) &&
           got <= convert(want + slack, from, result);
}

static inline uint64_t output_bits(const struct check *check, enum output output, uint64_t index) {
    return load_bits(check->types[output], check->outcome.outputs[output], index - check->first);
}

static inline real output_value(const struct check *check, enum output output, uint64_t index) {
    return decode(check->types[output], output_bits(check, output, index));
}

/* Counts an element as wrong. The text follows "OUTPUT is VALUE, " in the message. */
void reject(struct check *check, enum output output, uint64_t index, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* Rejects an element unless it is within `slack` of `want`, in the sense of is_within(). */
void expect_number(struct check *check, enum output output, uint64_t index, vkm_dtype from,
                   real want, real slack);

/* Rejects an element unless it has these bits or, if the output's type is not `from`, is their
 * exact conversion. */
static inline void expect_bits(struct check *check, enum output output, uint64_t index,
                               vkm_dtype from, uint64_t bits) {
    if (from != check->types[output])
        expect_number(check, output, index, from, decode(from, bits), EXACT);
    else if (output_bits(check, output, index) != bits)
        reject(check, output, index, "want %.20Lg (0x%jx)", decode(from, bits), (uintmax_t)bits);
}
