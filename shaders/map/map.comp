#version 460
// One operation on each pair of elements. Without a second input, job.scalar takes its place.
#extension GL_GOOGLE_include_directive : require
#include "lib/kernel.glsl"
#include "lib/element.glsl"
#include "lib/exp.glsl"
#include "lib/broadcast.glsl"
#include "lib/compare.glsl"

JOB_CONSTANT(MODE, ID_MODE, MODE_ADD);

bool comparison(bits_t a_bits, bits_t b_bits) {
    standing a = standing_of(a_bits, IN_TYPE), b = standing_of(b_bits, SECOND_TYPE);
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

bits_t float_arithmetic(bits_t a, bits_t b) {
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

// A truth value is 0 or job.inner.
bits_t result_for(bits_t a, bits_t b, bits_t truth) {
    if (MODE < MODE_LT)
        return convert(arithmetic(a, b), WORK_TYPE, OUT_TYPE);
    if (MODE < MODE_AND)
        return comparison(a, b) ? truth : 0;
    return logic(a, b) ? truth : 0;
}

BITS_ARRAY(second_low, second_high, second_of, set_second)

void main() {
    if (group_is_idle())
        return;
    find_inputs();
    bits_t scalar = bits_t(job.scalar), truth = bits_t(job.inner);
    bool has_second = has_array(JOB_SIDE_IN);
    UNROLLED(item, ITEMS) {
        u64vec2 addresses = addresses_of(item);
        set_result(item, load_element(addresses.x, IN_TYPE));
        set_second(item, has_second ? load_element(addresses.y, SECOND_TYPE) : scalar);
    }
    UNROLLED(item, ITEMS) set_result(item, result_for(result_of(item), second_of(item), truth));
    store_results();
}
