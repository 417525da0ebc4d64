/* An expression computes each element of a tensor from the elements of a few arrays. Every
 * elementwise step is one, and fusion joins several into one. It is plain data. */
#pragma once

#include "daemon/ops/common/plan.h"
#include "proto/step.h"

/* An array that an expression reads. With no dtype it has no memory, and gives its own offsets. */
struct expression_source {
    uint32_t step; /* the step whose base this is, or OWN_STEP */
    enum plan_base base;
    vkm_dtype dtype;
    uint64_t offset;                /* in bytes from the base */
    uint64_t strides[VKM_MAX_DIMS]; /* in bytes, for each axis of the expression's shape */
    const struct operand *operand;  /* the input that the array is, or NULL */
};

/* A value within one expression: a source's element, or an instruction's result. */
struct value {
    uint32_t index; /* a source's, or MAX_SOURCES plus an instruction's */
    vkm_dtype dtype;
};

struct instruction {
    uint32_t op; /* an OPERATOR_ constant */
    struct value operands[3];
    vkm_dtype result;
    uint64_t scalar; /* the bits of an OPERATOR_SCALAR */
};

struct expression {
    struct layout layout; /* the result's shape. It is dense. */
    struct value result;
    bool is_too_long; /* Something did not fit, so the expression is incomplete. */
    bool has_loop;    /* An operator repeats a step many times. */
    uint32_t source_count, length;
    struct expression_source sources[MAX_SOURCES];
    struct instruction instructions[MAX_INSTRUCTIONS];
};

/* expression_start() empties an expression, and gives it a shape. */
void expression_start(struct expression *expression, const struct layout *shape);

/* The next seven add a value and return it, or return an equal one that is there already. */

/* Adds an array of the given layout, which must broadcast to the shape. The source's own dtype and
 * strides are ignored. */
struct value expression_read(struct expression *expression, struct expression_source source,
                             const struct layout *layout);
/* Adds all of `other`, which must broadcast to the shape, and returns its result. */
struct value expression_include(struct expression *expression, const struct expression *other);
/* Adds each element's position in C order, as a u64. */
struct value expression_position(struct expression *expression);
struct value expression_scalar(struct expression *expression, vkm_dtype dtype, uint64_t bits);
struct value expression_convert(struct expression *expression, struct value value, vkm_dtype dtype);
/* Adds an operator of shaders/expressions/operators.glsl. A unary one takes its operand twice. */
struct value expression_apply(struct expression *expression, uint32_t op, struct value a,
                              struct value b, vkm_dtype result);
/* Adds `a` where the condition is not zero, and otherwise `b`, which has the same type. */
struct value expression_select(struct expression *expression, struct value condition,
                               struct value a, struct value b);

/* expression_source_bytes() returns the bytes that one element reads from all the sources. */
uint32_t expression_source_bytes(const struct expression *expression);

/* expression_is_costly() returns true if the expression is long or has a slow operator. */
bool expression_is_costly(const struct expression *expression);

/* expression_view() changes an expression into a view of its result, from `offset` bytes on. It
 * returns false, and spoils the expression, if no strides can describe a source in that view. */
bool expression_view(struct expression *expression, const struct layout *view, uint64_t offset);
