#include "tests/conformance/spec.h"

#include <inttypes.h>

#include "tests/model/step.h"

real values_at(const struct values *values, uint64_t index, uint64_t count) {
    return values->items[count - index < values->count ? values->count - (count - index) : 0];
}

bool spec_is_selection(const struct spec *spec) {
    return spec->op.kind >= GATHER;
}

struct placement spec_input_placement(const struct spec *spec, enum input input) {
    if (input == INPUT_THIRD)
        return spec->third;
    return input == INPUT_X ? spec->x : input == INPUT_SECOND ? spec->second : spec->segments;
}

struct placement spec_output_placement(const struct spec *spec, enum output output) {
    return output == OUT ? spec->out : output == INDICES ? spec->indices_out : spec->values_out;
}

static enum output output_on_x(const struct spec *spec) {
    return spec->op.without_keys || spec->indices_on_x ? INDICES : OUT;
}

bool spec_fits_in_place(const struct spec *spec) {
    const struct op *op = &spec->op;
    struct shape result = op_result_shape(op);
    if (op->kind == REDUCE || (spec_is_selection(spec) && !same_shape(&result, &op->shape)))
        return false;
    return type_size(op_output_type(op, output_on_x(spec))) == type_size(op->dtype);
}

bool spec_overwrites(const struct spec *spec, enum output output) {
    if (output == MOVED_VALUES)
        return spec->values_in_place;
    return spec->in_place && output == output_on_x(spec);
}

bool spec_is_refused(const struct spec *spec) {
    if (spec->flaw)
        return spec->flaw != UNSORTED;
    return spec->outlier != 0 || op_lacks_extreme(&spec->op) || op_lacks_integers(&spec->op);
}

/* ---- A spec in words ---- */

static void print_tensor(FILE *file, const char *name, vkm_dtype type, const struct shape *shape,
                         struct placement placement) {
    static const char *const layouts[] = {"",         ",gaps",      ",permuted",
                                          ",packed4", ",packed8",   ",image4",
                                          ",image8",  ",broadcast", ",spread"};
    static const char *const memories[] = {"", ",resident", ",shared"};
    fprintf(file, " %s=%s[", name, vkm_dtype_name(type));
    for (uint32_t d = 0; d < shape->ndim; d++)
        fprintf(file, "%s%" PRIu64, d ? "," : "", shape->dims[d]);
    fprintf(file, "]%s%s", layouts[placement.layout], memories[placement.memory]);
    if (placement.skew)
        fprintf(file, "+%u", placement.skew);
}

static void print_option(FILE *file, const vkm_arg *arg) {
    fprintf(file, " %s", arg->name);
    if (arg->kind == VKM_ARG_TEXT)
        fprintf(file, "=%s", arg->value.text);
    else if (arg->kind == VKM_ARG_INT)
        fprintf(file, "=%" PRId64, arg->value.i);
    else if (arg->kind == VKM_ARG_UINT)
        fprintf(file, "=%" PRIu64, arg->value.u);
    else if (arg->kind == VKM_ARG_FLOAT)
        fprintf(file, "=%g", arg->value.f);
}

static void print_data(const struct spec *spec, FILE *file) {
    static const char *const data[] = {"plain",     "whole",     "special",   "extreme", "given",
                                       "late-ties", "late-nans", "late-peak", "stalling"};
    static const char *const patterns[] = {"random",  "rising", "falling",  "equal",
                                           "few",     "tied",   "one-byte", "skewed",
                                           "centred", "ends",   "operands"};
    static const char *const segmentations[] = {"even",      "nearly-even",   "anywhere",
                                                "power-law", "empty-start",   "empty-middle",
                                                "empty-end", "long-and-short"};
    static const char *const densities[] = {"half",       "none",  "all", "rare",
                                            "nearly-all", "bands", "last"};
    static const char *const capacities[] = {"most", "exact", "spare"};
    static const char *const flaws[] = {"",          "late-start", "falls",    "early-end",
                                        "late-end",  "no-offsets", "negative", "just-past",
                                        "high-word", "all-ones",   "no-room",  "unsorted"};
    bool patterned = (op_takes_keys(&spec->op) || spec_is_selection(spec)) && spec->data != GIVEN;
    fprintf(file, " data=%s", patterned ? patterns[spec->pattern] : data[spec->data]);
    if (spec->outlier != 0)
        fprintf(file, " stray=%.20Lg", spec->outlier);
    if (spec->op.segments.dtype)
        fprintf(file, " cut=%s", segmentations[spec->segmentation]);
    if (op_length_varies(&spec->op))
        fprintf(file, " marks=%s room=%s", densities[spec->density], capacities[spec->capacity]);
    if (spec->flaw)
        fprintf(file, " flaw=%s", flaws[spec->flaw]);
}

void spec_print(const struct spec *spec, FILE *file) {
    const struct op *op = &spec->op;
    const struct op_rules *rules = op_rules(op);
    vkm_tensor inputs[INPUTS] = {0}, outputs[OUTPUTS] = {0};
    struct op_step step;
    op_step_init(&step, op, inputs, outputs);
    if (spec->title)
        fprintf(file, "%s, after ", spec->title);
    fputs(rules->name, file);
    for (size_t i = 0; i < step.option_count; i++)
        print_option(file, &step.args[i]);
    for (enum input input = INPUT_X; input < INPUTS; input++) {
        struct operand operand = op_input(op, input);
        if (operand.dtype)
            print_tensor(file, rules->inputs[input], operand.dtype, &operand.shape,
                         spec_input_placement(spec, input));
    }
    fputs(" ->", file);
    struct shape result = op_result_shape(op);
    for (enum output output = OUT; output < OUTPUTS; output++) {
        const char *name = rules->outputs[output];
        vkm_dtype type = op_output_type(op, output);
        if (type && spec_overwrites(spec, output))
            fprintf(file, " %s=in-place", name);
        else if (type)
            print_tensor(file, name, type, &result, spec_output_placement(spec, output));
    }
    print_data(spec, file);
}
