/* arange: makes a vector of evenly spaced numbers. */
#include "daemon/ops/expressions/elementwise.h"

static struct number step_of(const struct step *step) {
    const struct option_value *option = &step->options[OPTION_STEP];
    return option->given ? option->number : (struct number){NUMBER_UNSIGNED, .u = 1};
}

static vkm_dtype result_of(const struct step *step) {
    bool has_float = step->options[OPTION_START].number.kind == NUMBER_FLOAT ||
                     step_of(step).kind == NUMBER_FLOAT;
    return step_out_dtype(step, has_float ? VKM_F64 : VKM_I64);
}

static vkm_dtype work_of(const struct step *step) {
    vkm_dtype result = result_of(step);
    return dtype_is_float(result) && is_narrow(result) ? VKM_F32 : result;
}

static bool check(const struct step *step, const struct tuning *tuning, struct layout *result,
                  struct error *error) {
    (void)tuning;
    struct number distance = step_of(step);
    result->dtype = result_of(step);
    return check_made_length(step, result, error) &&
           check_number("start", step->options[OPTION_START].number, result->dtype, error) &&
           (dtype_is_float(result->dtype) || number_make_integer(&distance) ||
            BAD(error, "step must be a whole number, since the result is %s",
                dtype_name(result->dtype)));
}

/* Adding a start of 0 changes no element but a first one of -0, which a negative step would give.
 */
static struct value express(const struct expressing *expressing) {
    struct expression *expression = expressing->expression;
    vkm_dtype work = work_of(expressing->step);
    uint64_t start = number_bits(expressing->step->options[OPTION_START].number, work);
    uint64_t step = number_bits(step_of(expressing->step), work);
    bool counts = step == number_bits((struct number){NUMBER_UNSIGNED, .u = 1}, work);
    struct value value = expression_convert(expression, expression_position(expression), work);
    if (!counts)
        value = expression_apply(expression, OPERATOR_MUL, value,
                                 expression_scalar(expression, work, step), work);
    if (!counts || start)
        value = expression_apply(expression, OPERATOR_ADD, value,
                                 expression_scalar(expression, work, start), work);
    return value;
}

const struct operation_code arange_code = {
    .check = check, .plan = elementwise_plan, .express = express};
