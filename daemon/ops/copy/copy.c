/* copy: changes a tensor's layout or type. common/dense.c picks one of this folder's kernels. */
#include "daemon/ops/common/dense.h"
#include "daemon/ops/expressions/elementwise.h"

static bool check(const struct step *step, const struct tuning *tuning, struct layout *result,
                  struct error *error) {
    (void)tuning;
    (void)error;
    const struct layout *x = &step->inputs[0].layout;
    *result = layout_dense_like(x, step_out_dtype(step, x->dtype));
    return true;
}

static void plan(const struct step *step, struct builder *builder) {
    if (step->inputs[0].expression)
        elementwise_plan(step, builder);
    else
        build_copy(builder, step_input(step, 0), &step->inputs[0].layout, step_output(step, 0),
                   &step->outputs[0].layout);
}

static struct value express(const struct expressing *expressing) {
    return expressing->inputs[0];
}

const struct operation_code copy_code = {
    .check = check, .plan = plan, .express = express, .fuses = elementwise_fuses};
