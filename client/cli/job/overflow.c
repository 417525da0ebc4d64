#include "client/cli/job/overflow.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "client/cli/files/number.h"
#include "proto/dtype.h"

/* An integer that wraps is off by a multiple of 2^64. A float's error is far below half of that. */
#define HALF_A_WRAP 0x1p63

#define ARITHMETIC_TRAITS                                                                          \
    (TRAIT_ADDS | TRAIT_SUBTRACTS | TRAIT_MULTIPLIES | TRAIT_RAISES | TRAIT_SHIFTS | TRAIT_QUOTIENT)

static bool has_trait(const struct arguments *arguments, unsigned traits) {
    return arguments->traits & traits;
}

/* True if the step can overflow, and the user did not choose the result's type. */
static bool is_arithmetic(const struct arguments *arguments) {
    return has_trait(arguments, ARITHMETIC_TRAITS) && !arguments_out_dtype(arguments);
}

/* True if the input is given, and its values go into the result. */
static bool is_operand(const struct arguments *arguments, size_t input) {
    enum input_role role = arguments->operation->inputs[input].role;
    return arguments->inputs[input].path && (role == ROLE_MAIN || role == ROLE_OPERAND);
}

/* second_operand() returns the array that --scalar could replace, or NULL if there is none. */
static const struct array *second_operand(const struct arguments *arguments,
                                          const struct array inputs[]) {
    size_t input = arguments_scalar_input(arguments);
    return input && arguments->inputs[input].path ? &inputs[input] : NULL;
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

/* ---- Choosing the result's type ---- */

/* Text has no type to keep, so what is stored among its numbers can widen them. */
static vkm_dtype stored_dtype(const struct arguments *arguments, const struct array inputs[]) {
    const struct array *values = second_operand(arguments, inputs);
    const vkm_arg *scalar = arguments_option(arguments, OPTION_SCALAR);
    if (!inputs[0].dtype_inferred)
        return VKM_NO_DTYPE;
    if (dtype_is_float(inputs[0].layout.dtype) ||
        (values ? dtype_is_float(values->layout.dtype) : scalar->kind == VKM_ARG_FLOAT))
        return VKM_F64;
    return VKM_I64;
}

static vkm_dtype wide_dtype(const struct arguments *arguments, const struct array inputs[]) {
    const vkm_arg *scalar = arguments_option(arguments, OPTION_SCALAR);
    if (!is_arithmetic(arguments) || !is_operand(arguments, 0) ||
        (scalar && scalar->kind == VKM_ARG_FLOAT))
        return VKM_NO_DTYPE;
    /* As in NumPy, an elementwise step keeps a narrow type, except the u8 of true and false. */
    bool widens = !has_trait(arguments, TRAIT_ELEMENTWISE);
    bool is_signed = has_trait(arguments, TRAIT_SUBTRACTS) ||
                     (scalar && scalar->kind == VKM_ARG_INT && scalar->value.i < 0);
    for (size_t i = 0; i < OPERATION_MAX_INPUTS; i++) {
        vkm_dtype dtype = inputs[i].layout.dtype;
        if (!is_operand(arguments, i))
            continue;
        if (dtype_is_float(dtype) || dtype_size(dtype) == 8)
            return VKM_NO_DTYPE;
        is_signed |= dtype_is_signed_integer(dtype);
        widens |= inputs[i].dtype_inferred;
    }
    return !widens ? VKM_NO_DTYPE : is_signed ? VKM_I64 : VKM_U64;
}

vkm_dtype overflow_result_dtype(const struct arguments *arguments, const struct array inputs[]) {
    if (arguments_out_dtype(arguments))
        return arguments_out_dtype(arguments);
    return has_trait(arguments, TRAIT_STORES) ? stored_dtype(arguments, inputs)
                                              : wide_dtype(arguments, inputs);
}

/* True if the integer type holds the element exactly. */
static bool holds(vkm_dtype integer_dtype, const void *element, vkm_dtype dtype) {
    double value = number_value(element, dtype);
    bool is_signed = dtype_is_signed_integer(integer_dtype);
    double limit = ldexp(1, 8 * (int)dtype_size(integer_dtype) - is_signed);
    return dtype == integer_dtype ||
           (value == floor(value) && value < limit && value >= (is_signed ? -limit : 0));
}

/* Integers with a type of their own wrap, as in NumPy, since the user chose both types. */
static bool holds_all(vkm_dtype integer_dtype, const struct array *values) {
    vkm_dtype dtype = values->layout.dtype;
    if (!values->dtype_inferred)
        return !dtype_is_float(dtype);
    for (uint64_t at = 0; at < values->layout.span; at += dtype_size(dtype)) {
        if (!holds(integer_dtype, (const char *)values->data + at, dtype))
            return false;
    }
    return true;
}

bool overflow_check_stored(const struct arguments *arguments, const struct array inputs[]) {
    vkm_dtype dtype = inputs[0].layout.dtype;
    if (!has_trait(arguments, TRAIT_STORES) || dtype_is_float(dtype) ||
        arguments_out_dtype(arguments))
        return true;
    const struct array *values = second_operand(arguments, inputs);
    if (inputs[0].dtype_inferred)
        return !values || values->layout.dtype != VKM_U64 || largest_magnitude(values) < 0x1p63 ||
               FAIL_REPORTING("%s is read as i64, which could change the u64 values; give "
                              "--out-dtype u64, i64 or f64",
                              input_name(&arguments->inputs[0]));
    const vkm_arg *scalar = arguments_option(arguments, OPTION_SCALAR);
    if (values ? holds_all(dtype, values)
               : holds(dtype, &scalar->value,
                       scalar->kind == VKM_ARG_FLOAT ? VKM_F64
                       : scalar->kind == VKM_ARG_INT ? VKM_I64
                                                     : VKM_U64))
        return true;
    return FAIL_REPORTING(
        "%s holds %s, which could change the values; give --out-dtype f64 to keep "
        "them, or --out-dtype %s to cut them",
        input_name(&arguments->inputs[0]), dtype_name(dtype), dtype_name(dtype));
}

/* ---- Bounding the result ---- */

/* magnitude() returns the absolute value of an option, or `otherwise` if it was not given. */
static double magnitude(const struct arguments *arguments, enum option_id id, double otherwise) {
    const vkm_arg *arg = arguments_option(arguments, id);
    return !arg                         ? otherwise
           : arg->kind == VKM_ARG_FLOAT ? fabs(arg->value.f)
           : arg->kind == VKM_ARG_INT   ? fabs((double)arg->value.i)
                                        : (double)arg->value.u;
}

/* bound() returns a magnitude that no result exceeds. If it is low, nothing needs counting. */
static double bound(const struct arguments *arguments, const struct array inputs[]) {
    if (!is_operand(arguments, 0))
        return magnitude(arguments, OPTION_START, 0) +
               magnitude(arguments, OPTION_STEP, 1) * magnitude(arguments, OPTION_LENGTH, 0);
    double a = largest_magnitude(&inputs[0]), count = (double)inputs[0].layout.elements;
    bool multiplies = has_trait(arguments, TRAIT_MULTIPLIES);
    if (!arguments_scalar_input(arguments))
        return multiplies ? pow(a, count) * magnitude(arguments, OPTION_INITIAL, 1)
                          : a * count + magnitude(arguments, OPTION_INITIAL, 0);
    const struct array *second = second_operand(arguments, inputs);
    double b = second ? largest_magnitude(second) : magnitude(arguments, OPTION_SCALAR, 0);
    if (has_trait(arguments, TRAIT_STORES))
        return a + b * (double)inputs[1].layout.elements;
    /* A small base to a negative power is large, so a power has no simple bound. */
    return has_trait(arguments, TRAIT_RAISES)   ? INFINITY
           : has_trait(arguments, TRAIT_SHIFTS) ? a * exp2(b)
           : multiplies                         ? a * b
                                                : a + b;
}

/* True if the user gave the result's type to an operand. A named array may have been text, so only
 * --dtype shows that its type was chosen. */
static bool is_chosen(const struct arguments *arguments, const struct array inputs[],
                      vkm_dtype result) {
    for (size_t i = 0; i < OPERATION_MAX_INPUTS; i++) {
        const struct input *input = &arguments->inputs[i];
        if (is_operand(arguments, i) && inputs[i].layout.dtype == result &&
            (input_array_name(input) ? input->given.layout.dtype != VKM_NO_DTYPE
                                     : !inputs[i].dtype_inferred))
            return true;
    }
    return false;
}

/* True if all the numbers are finite, and come from text with no chosen type or from options. */
static bool is_finite_text(const struct arguments *arguments, const struct array inputs[]) {
    for (size_t i = 0; i < OPERATION_MAX_OPTIONS; i++) {
        const vkm_arg *option = &arguments->options[i];
        if (option->kind == VKM_ARG_FLOAT && !isfinite(option->value.f))
            return false;
    }
    for (size_t i = 0; i < OPERATION_MAX_INPUTS; i++) {
        if (is_operand(arguments, i) &&
            (!inputs[i].dtype_inferred || !isfinite(largest_magnitude(&inputs[i]))))
            return false;
    }
    return true;
}

/* ---- Counting on the device ---- */

static void count_true(struct steps *steps, const vkm_tensor *truths, uint64_t *count) {
    *steps_add(steps, "reduce", VKM_U64, VKM_ARGS(vkm_input("x", truths))) =
        (vkm_tensor){.dtype = VKM_U64, .data = count};
}

static const vkm_tensor *fill_f32(struct steps *steps, vkm_arg value) {
    value.name = "value";
    return steps_add(steps, "fill", VKM_F32, VKM_ARGS(value));
}

/* operand_f32() returns the step's input of that name as f32, or its scalar if it has none. */
static const vkm_tensor *operand_f32(struct steps *steps, const vkm_step *step, const char *name) {
    const vkm_arg *input = vkm_arg_find(step->args, name);
    return input ? steps_copy(steps, input->value.input, VKM_F32)
                 : fill_f32(steps, *vkm_arg_find(step->args, "scalar"));
}

/* estimate() computes the step again in floats. Not every device has long products and powers in
 * f64, so those use f32, in which a result that fits 64 bits has few factors that round. */
static const vkm_tensor *estimate(struct steps *steps, const vkm_step *step) {
    const struct arguments *arguments = steps->arguments;
    if (has_trait(arguments, TRAIT_RAISES | TRAIT_SHIFTS | TRAIT_QUOTIENT)) {
        const vkm_tensor *a = operand_f32(steps, step, "a"), *b = operand_f32(steps, step, "b");
        if (!has_trait(arguments, TRAIT_SHIFTS))
            return steps_map(steps, has_trait(arguments, TRAIT_RAISES) ? "pow" : "div", a, b);
        return steps_map(steps, "mul", a,
                         steps_map(steps, "pow", fill_f32(steps, vkm_int("", 2)), b));
    }
    bool is_product =
        has_trait(arguments, TRAIT_MULTIPLIES) && !has_trait(arguments, TRAIT_ELEMENTWISE);
    vkm_arg args[STEP_MAX_ARGS + 1], *next = args;
    for (const vkm_arg *arg = step->args; arg->kind != VKM_ARG_END; arg++) {
        if (is_product && strcmp(arg->name, "x") == 0)
            *next++ = vkm_input("x", operand_f32(steps, step, "x"));
        else if (arg->kind != VKM_ARG_OUTPUT)
            *next++ = *arg;
    }
    *next = vkm_end();
    return steps_add(steps, step->operation, is_product ? VKM_F32 : VKM_F64, args);
}

/* count_b() counts the step's right operands for which a comparison with 0 is true. */
static void count_b(struct steps *steps, const vkm_step *step, const char *comparison,
                    uint64_t *count) {
    const vkm_tensor *b = operand_f32(steps, step, "b");
    count_true(steps, steps_map_scalar(steps, comparison, b, vkm_int("scalar", 0)), count);
}

static void watch_integers(struct steps *steps, const struct array inputs[], const vkm_step *step,
                           const vkm_tensor *result, struct overflow_counts *counts) {
    const struct arguments *arguments = steps->arguments;
    if (has_trait(arguments, TRAIT_RAISES))
        count_b(steps, step, "lt", &counts->negative_powers);
    if (has_trait(arguments, TRAIT_DIVIDES))
        count_b(steps, step, "eq", &counts->zero_divisors);
    if (!is_arithmetic(arguments) || dtype_size(result->dtype) < 8 ||
        is_chosen(arguments, inputs, result->dtype) || bound(arguments, inputs) < HALF_A_WRAP / 2)
        return;
    const vkm_tensor *error = steps_map(steps, "sub", result, estimate(steps, step));
    count_true(steps,
               steps_map_scalar(steps, "gt", steps_map(steps, "abs", error, NULL),
                                vkm_float("scalar", HALF_A_WRAP)),
               &counts->overflows);
}

void overflow_watch(struct steps *steps, const struct array inputs[], const vkm_step *step,
                    const vkm_tensor *result, struct overflow_counts *counts) {
    const struct arguments *arguments = steps->arguments;
    if (arguments_out_dtype(arguments))
        return;
    if (!dtype_is_float(result->dtype)) {
        watch_integers(steps, inputs, step, result, counts);
    } else if (result->dtype == VKM_F64 && is_arithmetic(arguments) &&
               !has_trait(arguments, TRAIT_DIVIDES) && is_finite_text(arguments, inputs) &&
               !(bound(arguments, inputs) < DBL_MAX / 2)) {
        /* A power is NaN for a negative base, which is no overflow. */
        count_true(steps,
                   has_trait(arguments, TRAIT_RAISES)
                       ? steps_map(steps, "isinf", result, NULL)
                       : steps_map(steps, "not", steps_map(steps, "isfinite", result, NULL), NULL),
                   &counts->overflows);
    }
}

bool overflow_check(const struct overflow_counts *counts, vkm_dtype dtype) {
    const char *type = dtype_name(dtype);
    if (counts->negative_powers)
        return FAIL_REPORTING("an integer to a negative power is a fraction; give --out-dtype f64 "
                              "to keep it, or --out-dtype %s to cut it",
                              type);
    if (counts->zero_divisors)
        return FAIL_REPORTING("an integer is divided by 0; give --out-dtype f64 to have inf or nan "
                              "there, or --out-dtype %s to have 0",
                              type);
    if (counts->overflows && dtype == VKM_F64)
        return FAIL_REPORTING(
            "the result overflows f64; give --out-dtype f64 to have inf or nan in its place");
    return !counts->overflows ||
           FAIL_REPORTING("the result overflows %s; give --out-dtype f64 to round it, or "
                          "--out-dtype %s to let it wrap",
                          type, type);
}
