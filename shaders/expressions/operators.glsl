// What each operator of an expression does. A value is the bits of its type, with zeroes above.
//
// Every kernel that evaluates an expression runs this same code, and rounds each result to its
// type. So an expression gives the same bits however it is cut into kernels.

#include "shaders/expressions/integers.glsl"
#include "shaders/expressions/floats.glsl"
#include "shaders/expressions/singles.glsl"
#ifdef HAS_F64
#include "shaders/expressions/doubles.glsl"
#endif

// Converts exactly as daemon/ops/copy does, which takes the wide form only for f64.
uint64_t converted(uint64_t bits, const uint from, const uint to) {
    if (from != TYPE_F64 && to != TYPE_F64)
        return single_convert(bits, from, to);
#ifdef HAS_F64
    return double_convert(bits, from, to);
#else
    return emulated_convert(bits, from, to);
#endif
}

// How one value stands to another. If one is NaN, they are unordered and the rest means nothing.
struct relation {
    bool is_less, is_equal, is_unordered;
};

// These two compare floats by their bits, since a device may flush denormals as it compares them.
// 32-bit arithmetic is much the quicker where it will do.
#define COMPARE_FLOATS(name, signed_t)                                                             \
    relation name(signed_t a, signed_t b, const uint type) {                                       \
        const signed_t mask = signed_t(top_bit(type) - 1);                                         \
        signed_t x = a & mask, y = b & mask;                                                       \
        bool is_unordered = max(x, y) > signed_t(infinity_bits(type));                             \
        x = x != a ? -x : x;                                                                       \
        y = y != b ? -y : y;                                                                       \
        return relation(x < y, x == y, is_unordered);                                              \
    }
COMPARE_FLOATS(compare_narrow_floats, int)
COMPARE_FLOATS(compare_wide_floats, int64_t)

relation compare_integers(uint64_t a, const uint a_type, uint64_t b, const uint b_type) {
    a = widen_integer(a, a_type);
    b = widen_integer(b, b_type);
    if (a_type == b_type && size_of(a_type) < 8)
        return relation(is_signed(a_type) ? int(a) < int(b) : uint(a) < uint(b),
                        uint(a) == uint(b), false);
    bool a_is_negative = is_signed(a_type) && int64_t(a) < 0;
    bool is_alike = a_is_negative == (is_signed(b_type) && int64_t(b) < 0);
    return relation(is_alike ? a < b : a_is_negative, is_alike && a == b, false);
}

// Floats have the same type, and integers may have any two.
bool comparison(const uint operator, uint64_t a, const uint a_type, uint64_t b, const uint b_type) {
    relation found = !is_float(a_type)    ? compare_integers(a, a_type, b, b_type)
                     : a_type == TYPE_F64 ? compare_wide_floats(int64_t(a), int64_t(b), a_type)
                                          : compare_narrow_floats(int(a), int(b), a_type);
    if (operator == OPERATOR_EQ || operator == OPERATOR_NE)
        return (found.is_equal && !found.is_unordered) == (operator == OPERATOR_EQ);
    bool wants_less = operator == OPERATOR_LT || operator == OPERATOR_LE;
    bool wants_equal = operator == OPERATOR_LE || operator == OPERATOR_GE;
    return !found.is_unordered && (found.is_equal ? wants_equal : found.is_less == wants_less);
}

#define ARITHMETIC(operator, a, b)                                                                 \
    (operator == OPERATOR_ADD ? a + b : operator == OPERATOR_SUB ? a - b : a * b)

// Adds, subtracts or multiplies.
uint64_t arithmetic(const uint operator, uint64_t a, uint64_t b, const uint type) {
    if (!is_float(type))
        return ARITHMETIC(operator, a, b) & all_bits(type);
    if (type != TYPE_F64) {
        float x = single_to_real(a, type), y = single_to_real(b, type);
        precise float result = ARITHMETIC(operator, x, y);
        return single_from_result(result, type);
    }
#ifdef HAS_F64
    double x = uint64BitsToDouble(a), y = uint64BitsToDouble(b);
    precise double result = ARITHMETIC(operator, x, y);
    return double_from_result(result, TYPE_F64);
#else
    if (operator == OPERATOR_MUL)
        return f64_multiply(a, b);
    return f64_add(a, operator == OPERATOR_SUB ? b ^ F64_SIGN : b);
#endif
}

// Vulkan lets f32 division and exp be a few ulp out, so those run in f64 if the device has it.
#ifdef HAS_F64
#include "shaders/numbers/exp.glsl"

// Most f32 operands need far less work than f64 arithmetic for the same accuracy.

// Returns exp(x), which must be a normal f32. x = k ln 2 + r, and the series of r is good to 4e-13.
uint ordinary_exp(float x) {
    precise float shifted = fma(x, 1.44269504, 12582912.0); // Its low bits are k.
    uint k = floatBitsToUint(shifted) - floatBitsToUint(12582912.0);
    precise double wide_k =
        packDouble2x32(uvec2(k ^ 0x80000000u, 0x43300000u)) - 4503601774854144.0lf;
    precise double r = fma(wide_k, -0.693147180559945309lf, double(x));
    precise double series = 1.0lf / 3628800.0lf;
    series =
        fma(fma(fma(series, r, 1.0lf / 362880.0lf), r, 1.0lf / 40320.0lf), r, 1.0lf / 5040.0lf);
    series = fma(fma(fma(series, r, 1.0lf / 720.0lf), r, 1.0lf / 120.0lf), r, 1.0lf / 24.0lf);
    series = fma(fma(fma(fma(series, r, 1.0lf / 6.0lf), r, 0.5lf), r, 1.0lf), r, 1.0lf);
    return floatBitsToUint(float(series)) + (k << 23);
}

// True from 2^-50 to 2^50, where no step of moderate_quotient() leaves the range of normal numbers.
bool is_moderate(uint bits) {
    return (bits >> 23 & 0xffu) - (127 - 50) < 100;
}

// Markstein's steps round a quotient correctly, given a reciprocal that is good to 1 ulp and an
// fma() that is fused. Vulkan promises neither, and NVIDIA's devices have both.
uint moderate_quotient(uint a_bits, uint b_bits) {
    float a = abs(uintBitsToFloat(a_bits)), b = abs(uintBitsToFloat(b_bits));
    precise float rough = 1 / b;
    precise float reciprocal = fma(rough, fma(-b, rough, 1), rough), quotient = a * reciprocal;
    precise float refined = fma(fma(-b, quotient, a), reciprocal, quotient);
    return floatBitsToUint(refined) | (a_bits ^ b_bits) & 0x80000000u;
}

uint64_t division(uint64_t a, uint64_t b, const uint type) {
    if (type == TYPE_F32 && NVIDIA != 0 && is_moderate(uint(b)) &&
        (is_moderate(uint(a)) || is_zero(a, TYPE_F32)))
        return moderate_quotient(uint(a), uint(b));
    precise double result = double_to_real(a, type) / double_to_real(b, type);
    return double_from_result(result, type);
}

uint64_t power_of_e(uint64_t a, const uint type) {
    if (type == TYPE_F32 && abs(uintBitsToFloat(uint(a))) < 87)
        return ordinary_exp(uintBitsToFloat(uint(a)));
    // double_exponential() stops short of both ends of the range.
    double x = double_to_real(a, type);
    bool is_extreme = abs(x) > 700;
    double part = double_exponential(is_extreme ? x / 2 : x);
    precise double result = is_extreme ? part * part : part;
    return double_from_result(result, type);
}
#else
uint64_t division(uint64_t a, uint64_t b, const uint type) {
    if (type == TYPE_F64)
        return f64_divide(a, b);
    precise float result = single_to_real(a, type) / single_to_real(b, type);
    return single_from_result(result, type);
}

uint64_t power_of_e(uint64_t a, const uint type) {
    precise float result = exp(single_to_real(a, type));
    return single_from_result(result, type);
}
#endif

// Applies and, or, xor or not.
bool logic(const uint operator, bool a, bool b) {
    return operator == OPERATOR_AND  ? a && b
           : operator == OPERATOR_OR ? a || b
                                     : a != (b || operator == OPERATOR_NOT);
}

// Applies bitand, bitor, bitxor or bitnot.
uint64_t bitwise(const uint operator, uint64_t a, uint64_t b, const uint type) {
    return operator == OPERATOR_BITAND  ? a & b
           : operator == OPERATOR_BITOR ? a | b
                                        : a ^ (operator == OPERATOR_BITNOT ? all_bits(type) : b);
}

// Applies neg, abs or sign.
uint64_t sign_operation(const uint operator, uint64_t a, const uint type) {
    if (operator == OPERATOR_SIGN)
        return is_float(type) ? float_sign(a, type) : integer_sign(a, type);
    if (is_float(type))
        return operator == OPERATOR_NEG ? a ^ top_bit(type) : float_magnitude(a, type);
    return integer_negate_if(operator == OPERATOR_NEG || integer_is_negative(a, type), a, type);
}

// Applies floor, ceil, trunc or rint.
uint64_t rounding(const uint operator, uint64_t a, const uint type) {
    bool away = operator == (a >= top_bit(type) ? OPERATOR_FLOOR : OPERATOR_CEIL);
    return is_float(type) ? float_round(away, operator == OPERATOR_RINT, a, type) : a;
}

// Applies isnan, isinf or isfinite.
bool is_of_class(const uint operator, uint64_t a, const uint type) {
    bool is_finite = !is_float(type) || float_magnitude(a, type) < infinity_bits(type);
    return operator == (is_finite ? OPERATOR_ISFINITE
                                  : float_is_nan(a, type) ? OPERATOR_ISNAN : OPERATOR_ISINF);
}

// An instruction's key chooses its routine. It is the operator, plus one of these if the operator
// is in functions.glsl and works on floats.
#define F32_FORM 16
#define F64_FORM 32
#define KEY(operator, type)                                                                        \
    (operator + uint(OPERATOR_POW <= operator) *                                                   \
                    (uint(type == TYPE_F32) * F32_FORM + uint(type == TYPE_F64) * F64_FORM))

// These are the routines of functions.glsl for one float type.
#define FUNCTION_ROUTINES(ROW, n, prefix, form, word_t)                                            \
    ROW(n, prefix##pow, POW, POW, form, prefix##pow(word_t(a), word_t(b)))                         \
    ROW(n, prefix##divmod, FLOORDIV, MOD, form,                                                    \
        prefix##divmod(operator == OPERATOR_MOD, word_t(a), word_t(b)))                            \
    ROW(n, prefix##log, LOG, LOG1P, form, prefix##log(operator, word_t(a)))                        \
    ROW(n, prefix##expm1, EXPM1, TANH, form,                                                       \
        prefix##expm1_or_tanh(operator == OPERATOR_TANH, word_t(a)))
#ifdef HAS_F64
#define F64_ROUTINES(ROW, n) FUNCTION_ROUTINES(ROW, n, f64_, F64_FORM, uint64_t)
#else
#define F64_ROUTINES(ROW, n)
#endif

// This table has a row for each routine: its name, its first and last operator, its form, and its
// result. `n` is passed on to the macro ROW. Unless an operator gives a truth value, converts or
// selects, both operands and the result have the type `a_type`.
#define ROUTINES(ROW, n)                                                                           \
    ROW(n, scalar, SCALAR, SCALAR, 0, scalar_operand() & all_bits(a_type))                         \
    ROW(n, conversion, CONVERT, CONVERT, 0, converted(a, a_type, b_type))                          \
    ROW(n, selection, SELECT, SELECT, 0, is_zero(a, a_type) ? third_operand() : b)                 \
    ROW(n, arithmetic, ADD, MUL, 0, arithmetic(operator, a, b, a_type))                            \
    ROW(n, division, DIV, DIV, 0, division(a, b, a_type))                                          \
    ROW(n, power_of_e, EXP, EXP, 0, power_of_e(a, a_type))                                         \
    ROW(n, comparison, LT, NE, 0, comparison(operator, a, a_type, b, b_type))                      \
    ROW(n, logic, AND, NOT, 0, logic(operator, !is_zero(a, a_type), !is_zero(b, b_type)))          \
    ROW(n, min_or_max, MIN, MAX, 0,                                                                \
        is_float(a_type) ? float_min_or_max(operator == OPERATOR_MAX, a, b, a_type)                \
                         : integer_min_or_max(operator == OPERATOR_MAX, a, b, a_type))             \
    ROW(n, bitwise, BITAND, BITNOT, 0, bitwise(operator, a, b, a_type))                            \
    ROW(n, shift, SHL, SHR, 0, integer_shift(operator == OPERATOR_SHL, a, b, a_type))              \
    ROW(n, signs, NEG, SIGN, 0, sign_operation(operator, a, a_type))                               \
    ROW(n, classes, ISNAN, ISFINITE, 0, is_of_class(operator, a, a_type))                          \
    ROW(n, rounding, FLOOR, RINT, 0, rounding(operator, a, a_type))                                \
    ROW(n, root, SQRT, SQRT, 0, float_sqrt(a, a_type))                                             \
    ROW(n, integer_pow, POW, POW, 0, integer_pow(a, b, a_type))                                    \
    ROW(n, integer_divmod, FLOORDIV, MOD, 0,                                                       \
        integer_divmod(operator == OPERATOR_MOD, a, b, a_type))                                    \
    FUNCTION_ROUTINES(ROW, n, f32_, F32_FORM, uint)                                                \
    F64_ROUTINES(ROW, n)
