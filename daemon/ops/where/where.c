/* where: takes each element from one of two inputs, as a condition says. */
#include "daemon/ops/common/broadcast.h"
#include "daemon/ops/expressions/elementwise.h"

enum { CONDITION, A, B };

static vkm_dtype common_of(const struct step *step) {
    vkm_dtype a = step->inputs[A].layout.dtype;
    return common_dtype(a, operand_or_scalar_dtype(step, B, a));
}

/* An integer scalar takes the result's type if it does not fit a's. */
static vkm_dtype work_of(const struct step *step) {
    const struct option_value *scalar = &step->options[OPTION_SCALAR];
    vkm_dtype common = common_of(step);
    bool outgrows =
        scalar->given && !dtype_is_float(common) && !dtype_holds(common, scalar->number);
    return outgrows ? step_out_dtype(step, common) : common;
}

static bool check(const struct step *step, const struct tuning *tuning, struct layout *result,
                  struct error *error) {
    (void)tuning;
    const struct option_value *scalar = &step->options[OPTION_SCALAR];
    if (!check_operand_or_scalar(step, B, "where", error) || !check_broadcast(step, result, error))
        return false;
    result->dtype = step_out_dtype(step, common_of(step));
    vkm_dtype work = work_of(step);
    return !scalar->given || dtype_is_float(work) || dtype_holds(work, scalar->number) ||
           BAD(error, "scalar does not fit %s; give a float scalar, or an out_dtype that holds it",
               dtype_name(work));
}

static struct value express(const struct expressing *expressing) {
    const struct step *step = expressing->step;
    struct expression *expression = expressing->expression;
    vkm_dtype work = work_of(step);
    struct value a = expression_convert(expression, expressing->inputs[A], work);
    struct value b =
        step->inputs[B].given
            ? expression_convert(expression, expressing->inputs[B], work)
            : expression_scalar(expression, work,
                                number_bits(step->options[OPTION_SCALAR].number, work));
    return expression_select(expression, expressing->inputs[CONDITION], a, b);
}

const struct operation_code where_code = {
    .check = check, .plan = elementwise_plan, .express = express, .fuses = elementwise_fuses};
