#include "spec.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

const char *const operation_names[] = {"scan", "reduce", "softmax", "sort_offset",
                                       "copy", "sort",   "topk",    "histogram"};
static const char *const fold_names[] = {"sum",  "prod",   "min",    "max",
                                         "mean", "argmin", "argmax", "logsumexp"};

real values_at(const struct values *values, uint64_t index, uint64_t count) {
    return values->items[count - index < values->count ? values->count - (count - index) : 0];
}

uint64_t line_start(struct lines lines, uint64_t line) {
    return line / lines.inner * lines.length * lines.inner + line % lines.inner;
}

uint64_t shape_count(const struct shape *shape) {
    uint64_t count = 1;
    for (uint32_t d = 0; d < shape->ndim; d++)
        count *= shape->dims[d];
    return count;
}

vkm_tensor shape_tensor(const struct shape *shape, vkm_dtype type) {
    vkm_tensor tensor = {.dtype = type, .ndim = shape->ndim};
    memcpy(tensor.shape, shape->dims, shape->ndim * sizeof shape->dims[0]);
    return tensor;
}

bool spec_gives_index(const struct spec *spec) {
    return spec->fold == ARGMIN || spec->fold == ARGMAX || spec->indices;
}

bool spec_gives_float(const struct spec *spec) {
    return spec->operation == SOFTMAX || spec->fold == MEAN || spec->fold == LOGSUMEXP;
}

bool spec_selects(const struct spec *spec) {
    return spec->fold == MIN || spec->fold == MAX;
}

bool spec_sorts(const struct spec *spec) {
    return spec->operation == SORT || spec->operation == TOPK;
}

bool spec_takes_keys(const struct spec *spec) {
    return spec_sorts(spec) || spec->operation == HISTOGRAM;
}

enum output spec_main_output(const struct spec *spec) {
    return spec->indices ? INDICES : OUT;
}

vkm_dtype spec_result_type(const struct spec *spec) {
    if (spec->out_dtype)
        return spec->out_dtype;
    if (spec_gives_index(spec) || spec->operation == HISTOGRAM)
        return VKM_I64;
    if (is_float(spec->dtype) || spec->operation == COPY || spec_sorts(spec) || spec_selects(spec))
        return spec->dtype;
    if (spec_gives_float(spec))
        return VKM_F64;
    if (vkm_dtype_size(spec->dtype) < 4)
        return is_signed(spec->dtype) ? VKM_I64 : VKM_U64;
    return spec->dtype;
}

vkm_dtype spec_output_type(const struct spec *spec, enum output output) {
    if (output == MOVED_VALUES)
        return spec->values_dtype;
    if (output == INDICES ? !spec->indices : spec->without_keys)
        return VKM_NO_DTYPE;
    return output == spec_main_output(spec) ? spec_result_type(spec) : spec->dtype;
}

const char *spec_output_name(const struct spec *spec, enum output output) {
    static const char *const names[] = {"keys", "indices", "values"};
    return spec_sorts(spec) ? names[output] : "out";
}

struct place spec_output_place(const struct spec *spec, enum output output) {
    return output == OUT ? spec->out : output == INDICES ? spec->indices_out : spec->values_out;
}

bool spec_counts_fit(const struct spec *spec) {
    vkm_dtype type = spec_result_type(spec);
    bool counts = spec_gives_index(spec) || spec->operation == HISTOGRAM;
    return !counts || (!is_float(type) && vkm_dtype_size(type) >= 4);
}

static enum output first_output(const struct spec *spec) {
    return spec->without_keys ? INDICES : OUT;
}

bool spec_fits_in_place(const struct spec *spec) {
    vkm_dtype type = spec_output_type(spec, first_output(spec));
    return spec->operation != REDUCE && vkm_dtype_size(type) == vkm_dtype_size(spec->dtype);
}

bool spec_overwrites(const struct spec *spec, enum output output) {
    if (output == MOVED_VALUES)
        return spec->values_in_place;
    return spec->in_place && output == first_output(spec);
}

vkm_dtype spec_working_type(const struct spec *spec) {
    vkm_dtype input = spec->dtype;
    vkm_dtype result =
        spec_gives_index(spec) || spec_takes_keys(spec) ? input : spec_result_type(spec);
    if (is_float(input) && !is_float(result))
        return result;
    if (is_float(input))
        return vkm_dtype_size(input) == 8 || vkm_dtype_size(result) == 8 ? VKM_F64 : VKM_F32;
    if (is_float(result))
        return VKM_F64;
    if ((spec->fold == MIN || spec->fold == MAX) && is_signed(input) && !is_signed(result))
        return input;
    return vkm_dtype_size(result) > vkm_dtype_size(input) ? result : input;
}

static bool is_folded(const struct spec *spec, int d) {
    int ndim = (int)spec->shape.ndim;
    if (spec->has_axis)
        return d == spec->axis || d == spec->axis + ndim;
    bool takes_last = spec->operation == SCAN || spec->operation == SOFTMAX || spec_sorts(spec);
    return !takes_last || d == ndim - 1;
}

uint64_t spec_bins(const struct spec *spec) {
    return spec->bins ? spec->bins : UINT64_C(1) << (spec->bits.high - spec->bits.low);
}

struct shape spec_result_shape(const struct spec *spec) {
    if (spec->operation == HISTOGRAM && spec->tile) {
        uint64_t count = shape_count(&spec->shape);
        return SHAPE(count / spec->tile + (count % spec->tile != 0), spec_bins(spec));
    }
    if (spec->operation == HISTOGRAM)
        return SHAPE(spec_bins(spec));
    struct shape result = {0};
    for (int d = 0; d < (int)spec->shape.ndim; d++) {
        if (spec->operation == TOPK && is_folded(spec, d))
            result.dims[result.ndim++] = spec->k;
        else if (spec->operation != REDUCE || !is_folded(spec, d))
            result.dims[result.ndim++] = spec->shape.dims[d];
        else if (spec->keepdims)
            result.dims[result.ndim++] = 1;
    }
    return result;
}

struct lines spec_lines(const struct spec *spec) {
    struct lines lines = {1, 1, 1};
    uint64_t *unfolded = &lines.outer;
    for (int d = 0; d < (int)spec->shape.ndim; d++) {
        if (is_folded(spec, d)) {
            lines.length *= spec->shape.dims[d];
            unfolded = &lines.inner;
        } else {
            *unfolded *= spec->shape.dims[d];
        }
    }
    return lines;
}

bool spec_is_refused(const struct spec *spec) {
    if (spec->operation == HISTOGRAM)
        return spec->stray != 0;
    return spec->operation == REDUCE && spec_lines(spec).length == 0 &&
           (spec_selects(spec) || spec_gives_index(spec));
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

void spec_print(const struct spec *spec, FILE *file) {
    static const char *const data[] = {"plain", "whole",     "special",   "extreme",
                                       "given", "late-ties", "late-nans", "late-peak"};
    static const char *const patterns[] = {"random", "rising",   "falling", "equal",   "few",
                                           "tied",   "one-byte", "skewed",  "centred", "ends"};
    struct option_list options;
    spec_options(spec, &options);
    struct shape result = spec_result_shape(spec);
    fputs(operation_names[spec->operation], file);
    for (size_t i = 0; i < options.count; i++)
        print_option(file, &options.args[i]);
    print_tensor(file, "x", spec->dtype, &spec->shape, spec->x);
    if (spec->mask_dtype)
        print_tensor(file, "mask", spec->mask_dtype, &spec->mask_shape, spec->mask);
    if (spec->values_dtype)
        print_tensor(file, "values", spec->values_dtype, &spec->shape, spec->values);
    fputs(" ->", file);
    for (enum output output = OUT; output < OUTPUTS; output++) {
        const char *name = spec_output_name(spec, output);
        vkm_dtype type = spec_output_type(spec, output);
        if (type && spec_overwrites(spec, output))
            fprintf(file, " %s=in-place", name);
        else if (type)
            print_tensor(file, name, type, &result, spec_output_place(spec, output));
    }
    bool patterned = spec_takes_keys(spec) && spec->data != GIVEN;
    fprintf(file, " data=%s", patterned ? patterns[spec->pattern] : data[spec->data]);
    if (spec->stray != 0)
        fprintf(file, " stray=%.20Lg", spec->stray);
}
