/* The operators of map: what each takes, its right answer for one element, and its error bound. */
#pragma once

#include "tests/model/number.h"

/* clang-format off */
enum map {
    ADD, SUB, MUL, DIV, EXP, LT, LE, GT, GE, EQ, NE, AND, OR, XOR,
    MINIMUM, MAXIMUM, POW, FLOORDIV, MOD, BITAND, BITOR, BITXOR, SHL, SHR,
    NOT, BITNOT, NEG, ABS, SIGN, SQRT, LN, LOG2, LOG10, LOG1P, EXPM1, TANH,
    FLOOR, CEIL, TRUNC, RINT, ISNAN, ISINF, ISFINITE, MAPS
};
/* clang-format on */

enum operator_kind {
    KEEPS_TYPE,
    NEEDS_FLOATS,   /* integers become f64 */
    NEEDS_INTEGERS, /* floats are refused */
    GIVES_TRUTH
};

struct operator_facts {
    const char *name;
    enum operator_kind kind;
    bool unary;
    unsigned ulps; /* the documented bound of operator_on_floats() */
};

extern const struct operator_facts operators[MAPS];

bool operator_truth(enum map map, real a, real b);
/* The operands are values of the integer type `type`, and so is the result. */
real operator_on_integers(enum map map, vkm_dtype type, real a, real b);
/* Returns the answer of an operator after EXP, on operands of f32 or f64. It is not yet rounded. */
real operator_on_floats(enum map map, vkm_dtype type, real a, real b);
/* Returns how far the result may lie from that answer, or 0 if it must be the nearest value. */
real operator_error(enum map map, vkm_dtype type, real a, real b, real answer);

/* Returns the gap between neighbouring values of f32 or f64 at the size of `value`. */
real ulp_of(vkm_dtype type, real value);
