/* What the elementwise operations share. Each describes its step as an expression, in its
 * `express` function, and that serves both the step's own plan and fusion. */
#pragma once

#include "daemon/ops/common/operation.h"
#include "daemon/ops/expressions/expression.h"

/* What an operation's `express` function works with. */
struct expressing {
    const struct step *step;
    const struct tuning *tuning;
    struct expression *expression;
    struct value inputs[OPERATION_MAX_INPUTS]; /* those that the step was given */
};

/* elementwise_express() writes the expression of a checked step with no packed input. It includes
 * the expressions of the step's fused inputs, and so may be too long. */
void elementwise_express(const struct step *step, const struct tuning *tuning,
                         struct expression *expression);
/* elementwise_plan() is the `plan` function of an elementwise operation. */
void elementwise_plan(const struct step *step, struct builder *builder);
/* elementwise_fuses() is its `fuses` function. */
bool elementwise_fuses(const struct step *step);

/* An operation whose last input may be the option `scalar` instead calls these. The first refuses a
 * step that has both or neither. The second returns the type of that operand, where a scalar takes
 * the type `other` if it can. */
bool check_operand_or_scalar(const struct step *step, unsigned input, const char *what,
                             struct error *error);
vkm_dtype operand_or_scalar_dtype(const struct step *step, unsigned input, vkm_dtype other);

/* Sets the result's shape to that of all the inputs, broadcast together. */
bool check_broadcast(const struct step *step, struct layout *result, struct error *error);

/* An operation with no input calls these. The first sets the result's shape from the option
 * `length`. The second refuses a number that an integer type does not hold. */
bool check_made_length(const struct step *step, struct layout *result, struct error *error);
bool check_number(const char *name, struct number number, vkm_dtype dtype, struct error *error);
