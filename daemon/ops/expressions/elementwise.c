#include "daemon/ops/expressions/elementwise.h"

#include <inttypes.h>

#include "daemon/ops/common/broadcast.h"
#include "daemon/ops/common/dense.h"

/* With a builder, a packed input is first copied to scratch. */
static struct value read_input(const struct step *step, unsigned input, struct builder *builder,
                               struct expression *expression) {
    const struct operand *operand = &step->inputs[input];
    if (operand->expression)
        return expression_include(expression, operand->expression);
    struct source source = builder ? source_of(builder, step, input, false)
                                   : (struct source){step_input(step, input), operand->layout};
    return expression_read(
        expression,
        (struct expression_source){.step = OWN_STEP,
                                   .base = source.array.base,
                                   .offset = source.array.offset,
                                   .operand = operand->layout.pack_lanes ? NULL : operand},
        &source.layout);
}

static void express(const struct step *step, const struct tuning *tuning, struct builder *builder,
                    struct expression *expression) {
    struct expressing expressing = {.step = step, .tuning = tuning, .expression = expression};
    expression_start(expression, &step->outputs[0].layout);
    for (unsigned i = 0; i < OPERATION_MAX_INPUTS; i++) {
        if (step->inputs[i].given)
            expressing.inputs[i] = read_input(step, i, builder, expression);
    }
    struct value result = operation_codes[step->operation->id]->express(&expressing);
    expression->result = expression_convert(expression, result, step->outputs[0].layout.dtype);
}

void elementwise_express(const struct step *step, const struct tuning *tuning,
                         struct expression *expression) {
    express(step, tuning, NULL, expression);
}

void elementwise_plan(const struct step *step, struct builder *builder) {
    struct expression expression;
    express(step, builder->tuning, builder, &expression);
    struct array out = dense_output(builder, step, expression.result.dtype);
    build_evaluation(builder, &expression, out);
    build_output_copy(builder, step, out);
}

bool elementwise_fuses(const struct step *step) {
    for (unsigned i = 0; i < OPERATION_MAX_INPUTS; i++) {
        if (step->inputs[i].layout.pack_lanes)
            return false;
    }
    return true;
}

bool check_operand_or_scalar(const struct step *step, unsigned input, const char *what,
                             struct error *error) {
    bool has_input = step->inputs[input].given;
    return has_input != step->options[OPTION_SCALAR].given ||
           BAD(error, "%s needs %s or scalar, and has %s", what,
               step->operation->inputs[input].name, has_input ? "both" : "neither");
}

vkm_dtype operand_or_scalar_dtype(const struct step *step, unsigned input, vkm_dtype other) {
    if (step->inputs[input].given)
        return step->inputs[input].layout.dtype;
    bool is_float = step->options[OPTION_SCALAR].number.kind == NUMBER_FLOAT;
    return is_float && !dtype_is_float(other) ? VKM_F64 : other;
}

bool check_broadcast(const struct step *step, struct layout *result, struct error *error) {
    const struct tensor_spec *specs = step->operation->inputs;
    for (unsigned i = 0; i < OPERATION_MAX_INPUTS; i++) {
        const struct layout *later = &step->inputs[i].layout, so_far = *result;
        for (unsigned k = 0; k < i; k++) {
            const struct layout *earlier = &step->inputs[k].layout;
            if (!broadcast_shapes(earlier, later, &(struct layout){0}))
                return BAD(error, "%s of shape %s and %s of shape %s do not broadcast",
                           specs[k].name, layout_shape_text(earlier).text, specs[i].name,
                           layout_shape_text(later).text);
        }
        *result = (struct layout){0};
        broadcast_shapes(&so_far, later, result);
    }
    return true;
}

bool check_made_length(const struct step *step, struct layout *result, struct error *error) {
    const struct option_value *length = &step->options[OPTION_LENGTH];
    result->ndim = length->given;
    result->shape[0] = (uint64_t)length->integer;
    return length->integer >= 0 ||
           BAD(error, "length is %" PRId64 "; it cannot be negative", length->integer);
}

bool check_number(const char *name, struct number number, vkm_dtype dtype, struct error *error) {
    if (!dtype_is_float(dtype) && !(number_make_integer(&number) && dtype_holds(dtype, number)))
        return BAD(error, "%s must be a whole number that %s can hold", name, dtype_name(dtype));
    return true;
}
