#include "tests/model/step.h"

#include <stdio.h>

#include "tests/model/model.h"

static const char *const fold_names[FOLDS] = {"sum",  "prod",   "min",    "max",
                                              "mean", "argmin", "argmax", "logsumexp"};
static const char *const scatter_names[SCATTERS] = {"assign", "add", "min", "max"};

/* Gives a whole number as an integer, and any other as a float. */
static vkm_arg number_arg(const char *name, real value) {
    if (value != truncl(value) || value < INT64_MIN || value > UINT64_MAX)
        return vkm_float(name, (double)value);
    return value > INT64_MAX ? vkm_uint(name, (uint64_t)value) : vkm_int(name, (int64_t)value);
}

static vkm_arg scalar_arg(const struct op *op, const char *name, real value) {
    return op->float_scalar ? vkm_float(name, (double)value) : number_arg(name, value);
}

/* The names of conformance cases show the options in this order. */
static size_t write_options(struct op_step *step, const struct op *op) {
    vkm_arg *args = step->args;
    size_t count = 0;
    if (op->fold != SUM)
        args[count++] = vkm_text("op", fold_names[op->fold]);
    if (op->kind == MAP)
        args[count++] = vkm_text("op", operators[op->map].name);
    if (op->scatter != ASSIGN)
        args[count++] = vkm_text("op", scatter_names[op->scatter]);
    if (op_has_scalar(op))
        args[count++] = scalar_arg(op, "scalar", op->scalar);
    if (op->kind == ARANGE || op->kind == FILL) {
        args[count++] = scalar_arg(op, op->kind == FILL ? "value" : "start", op->scalar);
        if (op->kind == ARANGE)
            args[count++] = scalar_arg(op, "step", op->step);
        if (op->shape.ndim)
            args[count++] = vkm_uint("length", op->shape.dims[0]);
    }
    if (op->out_dtype)
        args[count++] = vkm_text("out_dtype", vkm_dtype_name(op->out_dtype));
    if (op->has_axis)
        args[count++] = vkm_int("axis", op->axis);
    if (op->has_initial)
        args[count++] = number_arg("initial", op->initial);
    if (op->temperature != 0)
        args[count++] = number_arg("temperature", op->temperature);
    if (op->kind == TOPK)
        args[count++] = vkm_uint("k", op->k);
    if (op->bins)
        args[count++] = vkm_uint("bins", op->bins);
    if (op->tile)
        args[count++] = vkm_uint("tile", op->tile);
    if (op->bits.high) {
        snprintf(step->bits, sizeof step->bits, "%u:%u", op->bits.low, op->bits.high);
        args[count++] = vkm_text("bits", step->bits);
    }
    const struct {
        const char *name;
        bool set;
    } flags[] = {{"exclusive", op->exclusive},
                 {"reverse", op->reverse},
                 {"keepdims", op->keepdims},
                 {"log", op->log},
                 {"right", op->right},
                 {"descending", op->kind == SORT && op->descending},
                 {"smallest", op->kind == TOPK && !op->descending},
                 {"masked_zero", op->masked_zero}};
    for (size_t i = 0; i < COUNT(flags); i++)
        if (flags[i].set)
            args[count++] = vkm_bool(flags[i].name, 1);
    return count;
}

void op_step_init(struct op_step *step, const struct op *op, const vkm_tensor *inputs,
                  vkm_tensor *outputs) {
    const struct op_rules *rules = op_rules(op);
    step->option_count = write_options(step, op);
    vkm_arg *next = step->args + step->option_count;
    for (enum input input = INPUT_X; input < INPUTS; input++)
        if (op_input(op, input).dtype)
            *next++ = vkm_input(rules->inputs[input], &inputs[input]);
    for (enum output output = OUT; output < OUTPUTS; output++)
        if (op_output_type(op, output))
            *next++ = vkm_output(rules->outputs[output], &outputs[output]);
    *next = vkm_end();
    step->step = (vkm_step){rules->name, step->args};
}
