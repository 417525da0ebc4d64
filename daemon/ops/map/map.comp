// Applies one arithmetic, comparison or logical operation to each pair of elements of two broadcast
// inputs, or of an input and a scalar. Dense tiles move in vectors: see chunks.glsl.
// Accumulators: u32 u64 f64 emulated
#include "shaders/lib/kernel.glsl"
#include "daemon/ops/map/args.h"
#include "shaders/numbers/exp.glsl"
#include "shaders/lib/broadcast.glsl"
#include "shaders/numbers/compare.glsl"

PLAN_CONSTANT(MODE, ID_MODE, MODE_ADD);

bool comparison(bits_t a_bits, bits_t b_bits) {
    comparable a = comparable_of(a_bits, IN_TYPE), b = comparable_of(b_bits, SECOND_TYPE);
    if (is_not_a_number(a) || is_not_a_number(b))
        return MODE == MODE_NE;
    if (precedes(a, b))
        return MODE == MODE_LT || MODE == MODE_LE || MODE == MODE_NE;
    if (precedes(b, a))
        return MODE == MODE_GT || MODE == MODE_GE || MODE == MODE_NE;
    return MODE == MODE_LE || MODE == MODE_GE || MODE == MODE_EQ;
}

bool logic(bits_t a, bits_t b) {
    bool left = !is_zero(a, IN_TYPE), right = !is_zero(b, SECOND_TYPE);
    return MODE == MODE_AND ? left && right : left || right;
}

#ifdef ACC_EMULATED
bits_t float_arithmetic(bits_t a, bits_t b) {
    a = convert(a, IN_TYPE, TYPE_F64);
    b = convert(b, SECOND_TYPE, TYPE_F64);
    if (MODE == MODE_MUL)
        return f64_multiply(a, b);
    return MODE == MODE_DIV ? f64_divide(a, b) : f64_add(a, MODE == MODE_SUB ? b ^ F64_SIGN : b);
}
#else
real_t whole_range_exp(real_t x) {
#ifdef ACC_F64
    // exponential() stops short of both ends of the range.
    bool extreme = abs(x) > 700;
    double part = exponential(extreme ? x / 2 : x);
    return extreme ? part * part : part;
#else
    return exp(x);
#endif
}

real_t real_arithmetic(real_t a, real_t b) {
    if (MODE == MODE_EXP)
        return whole_range_exp(a);
    precise real_t result = MODE == MODE_ADD   ? a + b
                            : MODE == MODE_SUB ? a - b
                            : MODE == MODE_MUL ? a * b
                                               : a / b;
    return result;
}

#ifdef ACC_F64
// Most f32 operands need far less work than real_arithmetic() does for the same accuracy.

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
#endif

bits_t float_arithmetic(bits_t a, bits_t b) {
#ifdef ACC_F64
    if (IN_TYPE == TYPE_F32 && WORK_TYPE == TYPE_F32) {
        if (MODE == MODE_EXP && abs(uintBitsToFloat(uint(a))) < 87)
            return ordinary_exp(uintBitsToFloat(uint(a)));
        if (MODE == MODE_DIV && SECOND_TYPE == TYPE_F32 && NVIDIA != 0 && is_moderate(uint(b)) &&
            (is_moderate(uint(a)) || is_zero(a, TYPE_F32)))
            return moderate_quotient(uint(a), uint(b));
    }
#endif
    return from_result(real_arithmetic(to_real(a, IN_TYPE), to_real(b, SECOND_TYPE)), WORK_TYPE);
}
#endif

bits_t arithmetic(bits_t a, bits_t b) {
    if (is_float(WORK_TYPE))
        return float_arithmetic(a, b);
    a = widen_integer(a, IN_TYPE);
    b = widen_integer(b, SECOND_TYPE);
    return (MODE == MODE_ADD ? a + b : MODE == MODE_SUB ? a - b : a * b) & all_bits(WORK_TYPE);
}

// Computes one result. A comparison or logical operation gives `truth` or 0.
bits_t result_for(bits_t a, bits_t b, bits_t truth) {
    if (MODE < MODE_LT)
        return convert(arithmetic(a, b), WORK_TYPE, OUT_TYPE);
    if (MODE < MODE_AND)
        return comparison(a, b) ? truth : 0;
    return logic(a, b) ? truth : 0;
}

BITS_ARRAY(second_low, second_high, second_of, set_second)

#include "daemon/ops/map/chunks.glsl"

void main() {
    if (group_is_idle())
        return;
    find_inputs();
    bits_t scalar = bits_t(args.SCALAR_OPERAND), truth = bits_t(args.TRUE_BITS);
    bool has_second = has_array(ARG_SECOND), in_chunks = has_whole_chunks();
    if (in_chunks) {
        load_chunks(has_second, scalar);
    } else {
        UNROLLED(item, ITEMS) {
            u64vec2 addresses = addresses_of(item);
            set_result(item, load_element(addresses.x, IN_TYPE));
            set_second(item, has_second ? load_element(addresses.y, SECOND_TYPE) : scalar);
        }
    }
    UNROLLED(item, ITEMS) set_result(item, result_for(result_of(item), second_of(item), truth));
    if (in_chunks)
        store_chunks();
    else
        store_results();
}
