/* A spec in words: its names and options for the library, and its description for people. */
#include <inttypes.h>
#include <math.h>

#include "spec.h"

const char *const operation_names[] = {"scan",    "reduce", "softmax",     "sort_offset", "copy",
                                       "sort",    "topk",   "histogram",   "gather",      "map",
                                       "compact", "runs",   "searchsorted"};
static const char *const fold_names[] = {"sum",  "prod",   "min",    "max",
                                         "mean", "argmin", "argmax", "logsumexp"};
static const char *const map_names[] = {"add", "sub", "mul", "div", "exp", "lt", "le",
                                        "gt",  "ge",  "eq",  "ne",  "and", "or"};

const char *spec_input_name(const struct spec *spec) {
    return spec->operation == SORT_OFFSET ? "counts" : spec->operation == MAP ? "a" : "x";
}

const char *spec_second_name(const struct spec *spec) {
    static const char *const names[] = {
        [SOFTMAX] = "mask", [SORT] = "values",  [GATHER] = "indices",
        [MAP] = "b",        [COMPACT] = "mask", [SEARCHSORTED] = "queries"};
    bool has_second = spec->mask_dtype || spec->values_dtype || spec->second.dtype;
    return has_second ? names[spec->operation] : NULL;
}

static vkm_arg number_arg(const char *name, real value) {
    if (value != truncl(value) || value < INT64_MIN || value > UINT64_MAX)
        return vkm_float(name, (double)value);
    return value > INT64_MAX ? vkm_uint(name, (uint64_t)value) : vkm_int(name, (int64_t)value);
}

void spec_options(const struct spec *spec, struct option_list *options) {
    vkm_arg *args = options->args;
    size_t count = 0;
    if (spec->fold != SUM)
        args[count++] = vkm_text("op", fold_names[spec->fold]);
    if (spec->operation == MAP)
        args[count++] = vkm_text("op", map_names[spec->map]);
    if (spec_has_scalar(spec))
        args[count++] = spec->float_scalar ? vkm_float("scalar", (double)spec->scalar)
                                           : number_arg("scalar", spec->scalar);
    if (spec->out_dtype)
        args[count++] = vkm_text("out_dtype", vkm_dtype_name(spec->out_dtype));
    if (spec->has_axis)
        args[count++] = vkm_int("axis", spec->axis);
    if (spec->has_initial)
        args[count++] = number_arg("initial", spec->initial);
    if (spec->temperature != 0)
        args[count++] = number_arg("temperature", spec->temperature);
    if (spec->operation == TOPK)
        args[count++] = vkm_uint("k", spec->k);
    if (spec->bins)
        args[count++] = vkm_uint("bins", spec->bins);
    if (spec->tile)
        args[count++] = vkm_uint("tile", spec->tile);
    if (spec->bits.high) {
        snprintf(options->bits, sizeof options->bits, "%u:%u", spec->bits.low, spec->bits.high);
        args[count++] = vkm_text("bits", options->bits);
    }
    const struct {
        const char *name;
        bool set;
    } flags[] = {{"exclusive", spec->exclusive},
                 {"reverse", spec->reverse},
                 {"keepdims", spec->keepdims},
                 {"log", spec->log},
                 {"right", spec->right},
                 {"descending", spec->operation == SORT && spec->descending},
                 {"smallest", spec->operation == TOPK && !spec->descending},
                 {"masked_zero", spec->masked_zero}};
    for (size_t i = 0; i < COUNT(flags); i++)
        if (flags[i].set)
            args[count++] = vkm_bool(flags[i].name, 1);
    options->count = count;
}

static void print_tensor(FILE *file, const char *name, vkm_dtype type, const struct shape *shape,
                         struct place place) {
    static const char *const layouts[] = {"",         ",gaps",      ",permuted",
                                          ",packed4", ",packed8",   ",image4",
                                          ",image8",  ",broadcast", ",spread"};
    static const char *const memories[] = {"", ",resident", ",shared"};
    fprintf(file, " %s=%s[", name, vkm_dtype_name(type));
    for (uint32_t d = 0; d < shape->ndim; d++)
        fprintf(file, "%s%" PRIu64, d ? "," : "", shape->dims[d]);
    fprintf(file, "]%s%s", layouts[place.layout], memories[place.memory]);
    if (place.skew)
        fprintf(file, "+%u", place.skew);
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

static void print_operand(FILE *file, const char *name, const struct operand *operand) {
    if (operand->dtype)
        print_tensor(file, name, operand->dtype, &operand->shape, operand->place);
}

static void print_data(const struct spec *spec, FILE *file) {
    static const char *const data[] = {"plain",     "whole",     "special",   "extreme", "given",
                                       "late-ties", "late-nans", "late-peak", "stalling"};
    static const char *const patterns[] = {"random", "rising",   "falling", "equal",   "few",
                                           "tied",   "one-byte", "skewed",  "centred", "ends"};
    static const char *const cuts[] = {"even",      "nearly-even",   "anywhere",
                                       "power-law", "empty-start",   "empty-middle",
                                       "empty-end", "long-and-short"};
    static const char *const densities[] = {"half",       "none",  "all", "rare",
                                            "nearly-all", "bands", "last"};
    static const char *const rooms[] = {"most", "exact", "spare"};
    static const char *const flaws[] = {"",          "late-start", "falls",    "early-end",
                                        "late-end",  "no-offsets", "negative", "just-past",
                                        "high-word", "all-ones",   "no-room",  "unsorted"};
    bool patterned = (spec_takes_keys(spec) || spec_is_selection(spec)) && spec->data != GIVEN;
    fprintf(file, " data=%s", patterned ? patterns[spec->pattern] : data[spec->data]);
    if (spec->stray != 0)
        fprintf(file, " stray=%.20Lg", spec->stray);
    if (spec->segments.dtype)
        fprintf(file, " cut=%s", cuts[spec->cut]);
    if (spec_finds_length(spec))
        fprintf(file, " marks=%s room=%s", densities[spec->density], rooms[spec->room]);
    if (spec->flaw)
        fprintf(file, " flaw=%s", flaws[spec->flaw]);
}

void spec_print(const struct spec *spec, FILE *file) {
    struct option_list options;
    spec_options(spec, &options);
    struct shape result = spec_result_shape(spec);
    if (spec->title)
        fprintf(file, "%s, after ", spec->title);
    fputs(operation_names[spec->operation], file);
    for (size_t i = 0; i < options.count; i++)
        print_option(file, &options.args[i]);
    print_tensor(file, spec_input_name(spec), spec->dtype, &spec->shape, spec->x);
    if (spec->mask_dtype)
        print_tensor(file, "mask", spec->mask_dtype, &spec->mask_shape, spec->mask);
    if (spec->values_dtype)
        print_tensor(file, "values", spec->values_dtype, &spec->shape, spec->values);
    print_operand(file, spec_second_name(spec), &spec->second);
    print_operand(file, "segments", &spec->segments);
    fputs(" ->", file);
    for (enum output output = OUT; output < OUTPUTS; output++) {
        const char *name = spec_output_name(spec, output);
        vkm_dtype type = spec_output_type(spec, output);
        if (type && spec_overwrites(spec, output))
            fprintf(file, " %s=in-place", name);
        else if (type)
            print_tensor(file, name, type, &result, spec_output_place(spec, output));
    }
    print_data(spec, file);
}
