/* fill: makes a tensor that repeats one number. */
#include "daemon/ops/expressions/elementwise.h"

static bool check(const struct step *step, const struct tuning *tuning, struct layout *result,
                  struct error *error) {
    (void)tuning;
    struct number value = step->options[OPTION_VALUE].number;
    result->dtype = step_out_dtype(step, value.kind == NUMBER_FLOAT ? VKM_F64 : VKM_I64);
    return check_made_length(step, result, error) &&
           check_number("value", value, result->dtype, error);
}

static struct value express(const struct expressing *expressing) {
    const struct step *step = expressing->step;
    vkm_dtype dtype = step->outputs[0].layout.dtype;
    return expression_scalar(expressing->expression, dtype,
                             number_bits(step->options[OPTION_VALUE].number, dtype));
}

const struct operation_code fill_code = {
    .check = check, .plan = elementwise_plan, .express = express};
