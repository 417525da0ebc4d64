#include "daemon/ops/common/operation.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

/* A tensor with no dimensions counts as a vector. */
static int64_t axis_count(const struct step *step) {
    return MAX(step->inputs[0].layout.ndim, 1);
}

bool check_axis(const struct step *step, struct error *error) {
    int64_t axis = step->options[OPTION_AXIS].integer;
    if (axis < -axis_count(step) || axis >= axis_count(step))
        return BAD(error, "axis %" PRId64 " is out of range for shape %s", axis,
                   layout_shape_text(&step->inputs[0].layout).text);
    return true;
}

uint32_t step_axis(const struct step *step) {
    const struct option_value *option = &step->options[OPTION_AXIS];
    int64_t axis = option->given ? option->integer : -1;
    return (uint32_t)(axis < 0 ? axis + axis_count(step) : axis);
}

uint64_t step_length(const struct step *step) {
    return dims_along(&step->inputs[0].layout, step_axis(step)).extent;
}

bool check_line_length(const struct step *step, struct error *error) {
    return step_length(step) <= MAX_LINE_LENGTH ||
           FAIL(error, VKM_TOO_LARGE,
                "the axis has %" PRIu64 " elements; the limit for %s is %" PRIu64,
                step_length(step), step->operation->name, MAX_LINE_LENGTH);
}

bool shapes_may_match(const struct layout *a, const struct layout *b, uint32_t axes) {
    bool same = a->ndim == b->ndim;
    for (uint32_t axis = 0; same && axis < axes; axis++)
        same = a->shape[axis] == b->shape[axis] || axis_varies(a, axis) || axis_varies(b, axis);
    return same;
}

bool check_same_shape(const struct step *step, unsigned input, struct error *error) {
    const struct layout *x = &step->inputs[0].layout, *other = &step->inputs[input].layout;
    return shapes_may_match(x, other, x->ndim) ||
           BAD(error, "%s has shape %s; it must be x's, %s", step->operation->inputs[input].name,
               layout_shape_text(other).text, layout_shape_text(x).text);
}

bool check_integers(const struct step *step, unsigned input, struct error *error) {
    vkm_dtype dtype = step->inputs[input].layout.dtype;
    return !dtype_is_float(dtype) || BAD(error, "%s is %s; it must be an integer type",
                                         step->operation->inputs[input].name, dtype_name(dtype));
}

bool check_vector(const struct step *step, unsigned input, struct error *error) {
    const struct layout *layout = &step->inputs[input].layout;
    return layout->ndim <= 1 ||
           BAD(error, "%s has shape %s; it must be a vector", step->operation->inputs[input].name,
               layout_shape_text(layout).text);
}

vkm_dtype step_out_dtype(const struct step *step, vkm_dtype usual) {
    const struct option_value *option = &step->options[OPTION_OUT_DTYPE];
    return option->given ? (vkm_dtype)(option->choice + 1) : usual;
}

vkm_dtype step_sum_dtype(const struct step *step) {
    vkm_dtype in = step->inputs[0].layout.dtype;
    if (dtype_is_float(in) || dtype_size(in) >= 4)
        return step_out_dtype(step, in);
    return step_out_dtype(step, dtype_is_signed_integer(in) ? VKM_I64 : VKM_U64);
}

bool check_integer_result(const struct step *step, const char *what, uint64_t largest,
                          vkm_dtype *result, struct error *error) {
    *result = step_out_dtype(step, VKM_I64);
    uint64_t capacity = *result == VKM_I32   ? INT32_MAX
                        : *result == VKM_U32 ? UINT32_MAX
                                             : INT64_MAX;
    if (dtype_is_float(*result) || dtype_size(*result) < 4 || largest > capacity)
        return BAD(error,
                   "out_dtype is %s, but %s up to %" PRIu64
                   " need a 32- or 64-bit integer type that holds them",
                   dtype_name(*result), what, largest);
    return true;
}

bool check_float_result(const struct step *step, const char *what, vkm_dtype *result,
                        struct error *error) {
    vkm_dtype in = step->inputs[0].layout.dtype;
    *result = step_out_dtype(step, dtype_is_float(in) ? in : VKM_F64);
    if (!dtype_is_float(*result))
        return BAD(error, "out_dtype is %s, but %s needs a float type", dtype_name(*result), what);
    return true;
}

bool check_native_arithmetic(const struct tuning *tuning, const char *what, vkm_dtype work,
                             struct error *error) {
    return work != VKM_F64 || tuning->has_f64 ||
           FAIL(error, VKM_UNSUPPORTED,
                "this %s needs f64 arithmetic, which the device lacks; convert the input to f32 "
                "first, as by astype(\"float32\") or `vkmill copy --out-dtype f32`, and ask for "
                "no f64 result",
                what);
}

bool check_bits(const struct step *step, struct error *error) {
    const struct option_value *option = &step->options[OPTION_BITS];
    vkm_dtype dtype = step->inputs[0].layout.dtype;
    if (option->given && !dtype_is_unsigned_integer(dtype))
        return BAD(error, "bits needs an unsigned integer type, but x is %s", dtype_name(dtype));
    if (option->bits.high > 8 * dtype_size(dtype))
        return BAD(error, "bits is %u:%u, but %s has only %u bits", option->bits.low,
                   option->bits.high, dtype_name(dtype), 8 * dtype_size(dtype));
    return true;
}

double number_to_double(struct number number) {
    if (number.kind == NUMBER_FLOAT)
        return number.f;
    return number.kind == NUMBER_NEGATIVE ? (double)number.i : (double)number.u;
}

uint64_t dtype_highest(vkm_dtype dtype) {
    return all_bits(dtype) >> dtype_is_signed_integer(dtype);
}

int64_t dtype_lowest(vkm_dtype dtype) {
    return dtype_is_signed_integer(dtype) ? -(int64_t)dtype_highest(dtype) - 1 : 0;
}

bool dtype_holds(vkm_dtype dtype, struct number integral) {
    return integral.kind == NUMBER_NEGATIVE ? integral.i >= dtype_lowest(dtype)
                                            : integral.u <= dtype_highest(dtype);
}

uint64_t number_bits(struct number number, vkm_dtype dtype) {
    if (dtype_is_float(dtype))
        return float_bits(number_to_double(number), dtype);
    number_make_integer(&number);
    return number.u & all_bits(dtype);
}

bool number_make_integer(struct number *number) {
    double value = number->f;
    if (number->kind != NUMBER_FLOAT)
        return true;
    if (value != trunc(value) || value < -0x1p63 || value >= 0x1p64)
        return false;
    *number = value < 0 ? (struct number){NUMBER_NEGATIVE, .i = (int64_t)value}
                        : (struct number){NUMBER_UNSIGNED, .u = (uint64_t)value};
    return true;
}
