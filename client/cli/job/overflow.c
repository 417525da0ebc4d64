#include "client/cli/job/overflow.h"

#include <math.h>

#include "client/cli/files/number.h"
#include "proto/dtype.h"

/* An integer that wraps is off by a multiple of 2^64. A float's error is far below half of that. */
#define HALF_A_WRAP 0x1p63

static bool is_elementwise(const struct arguments *arguments) {
    return arguments->traits & TRAIT_ELEMENTWISE;
}

static bool multiplies(const struct arguments *arguments) {
    return arguments->traits & TRAIT_MULTIPLIES;
}

/* True if the step adds, subtracts or multiplies, and the user did not choose the result's type. */
static bool is_arithmetic(const struct arguments *arguments) {
    return arguments->traits & (TRAIT_ADDS | TRAIT_SUBTRACTS | TRAIT_MULTIPLIES) &&
           !arguments_option(arguments, OPTION_OUT_DTYPE);
}

/* operand_count() returns the number of inputs whose values go into the result. */
static size_t operand_count(const struct arguments *arguments) {
    return is_elementwise(arguments) && arguments->inputs[1].path ? 2 : 1;
}

vkm_dtype overflow_wide_dtype(const struct arguments *arguments, const struct array inputs[]) {
    const vkm_arg *scalar = arguments_option(arguments, OPTION_SCALAR);
    if (!is_arithmetic(arguments) || (scalar && scalar->kind == VKM_ARG_FLOAT))
        return VKM_NO_DTYPE;
    /* As in NumPy, an elementwise step keeps a narrow type, except the u8 of true and false. */
    bool widens = !is_elementwise(arguments);
    bool is_signed = arguments->traits & TRAIT_SUBTRACTS ||
                     (scalar && scalar->kind == VKM_ARG_INT && scalar->value.i < 0);
    for (size_t i = 0; i < operand_count(arguments); i++) {
        vkm_dtype dtype = inputs[i].layout.dtype;
        if (dtype_is_float(dtype) || dtype_size(dtype) == 8)
            return VKM_NO_DTYPE;
        is_signed |= dtype_is_signed_integer(dtype);
        widens |= inputs[i].dtype_inferred;
    }
    return !widens ? VKM_NO_DTYPE : is_signed ? VKM_I64 : VKM_U64;
}

/* A named array may have been text, so only --dtype shows that its type was chosen. */
static bool is_chosen(const struct input *input, const struct array *array) {
    return input_array_name(input) ? input->given.layout.dtype != VKM_NO_DTYPE
                                   : !array->dtype_inferred;
}

/* largest_magnitude() counts NaN as infinite. A named array has no data here, so its type's limit
 * is used. */
static double largest_magnitude(const struct array *array) {
    unsigned size = dtype_size(array->layout.dtype);
    if (!array->data)
        return ldexp(1, 8 * (int)size);
    double largest = 0;
    for (uint64_t at = 0; at < array->layout.span; at += size) {
        double value = number_value((const char *)array->data + at, array->layout.dtype);
        largest = isnan(value) ? INFINITY : fabs(value) > largest ? fabs(value) : largest;
    }
    return largest;
}

/* magnitude() returns the absolute value of an option, or `otherwise` if it was not given. */
static double magnitude(const vkm_arg *arg, double otherwise) {
    return !arg                         ? otherwise
           : arg->kind == VKM_ARG_FLOAT ? fabs(arg->value.f)
           : arg->kind == VKM_ARG_INT   ? fabs((double)arg->value.i)
                                        : (double)arg->value.u;
}

/* bound() returns a magnitude that no result exceeds. If it is low, no second job is needed. */
static double bound(const struct arguments *arguments, const struct array inputs[]) {
    double a = largest_magnitude(&inputs[0]), count = (double)inputs[0].layout.elements;
    const vkm_arg *initial = arguments_option(arguments, OPTION_INITIAL);
    if (!is_elementwise(arguments))
        return multiplies(arguments) ? pow(a, count) * magnitude(initial, 1)
                                     : a * count + magnitude(initial, 0);
    double b = arguments->inputs[1].path ? largest_magnitude(&inputs[1])
                                         : magnitude(arguments_option(arguments, OPTION_SCALAR), 0);
    return multiplies(arguments) ? a * b : a + b;
}

vkm_dtype overflow_estimate_dtype(const struct arguments *arguments, const struct array inputs[],
                                  vkm_dtype result) {
    if (!is_arithmetic(arguments) || dtype_is_float(result))
        return VKM_NO_DTYPE;
    for (size_t i = 0; i < operand_count(arguments); i++) {
        if (inputs[i].layout.dtype == result && is_chosen(&arguments->inputs[i], &inputs[i]))
            return VKM_NO_DTYPE;
    }
    if (bound(arguments, inputs) < HALF_A_WRAP / 2)
        return VKM_NO_DTYPE;
    /* Every device can multiply f32, and a product that fits 64 bits has few factors that round. */
    return multiplies(arguments) && !is_elementwise(arguments) ? VKM_F32 : VKM_F64;
}

bool overflow_happened(const struct array *result, const struct array *estimate) {
    vkm_dtype exact = result->layout.dtype, rough = estimate->layout.dtype;
    for (uint64_t i = 0; i < result->layout.span / dtype_size(exact); i++) {
        double given = number_value((const char *)result->data + i * dtype_size(exact), exact);
        double estimated =
            number_value((const char *)estimate->data + i * dtype_size(rough), rough);
        if (fabs(given - estimated) > HALF_A_WRAP)
            return true;
    }
    return false;
}

bool overflow_left_f64(const struct arguments *arguments, const struct array inputs[],
                       const struct array *result) {
    size_t count = operand_count(arguments);
    bool is_untyped = inputs[0].dtype_inferred && inputs[count - 1].dtype_inferred;
    if (!is_untyped || !is_arithmetic(arguments) || result->layout.dtype != VKM_F64 ||
        isfinite(largest_magnitude(result)))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(largest_magnitude(&inputs[i])))
            return false;
    }
    return isfinite(magnitude(
        arguments_option(arguments, is_elementwise(arguments) ? OPTION_SCALAR : OPTION_INITIAL),
        0));
}
