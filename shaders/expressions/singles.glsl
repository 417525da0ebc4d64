// The functions of functions.glsl for f32, named f32_log() and so on.

#define NAMED(name) f32_##name
#define REAL float
#define WORD uint
#define SIGNED_WORD int
#define BITS floatBitsToUint
#define FROM_BITS uintBitsToFloat
#define FRACTION 23 // the bits of the significand that are stored
#define EMAX 127 // the greatest exponent, which is also the bias

// Each pair adds up to a constant. Its first part is so short that any exponent times it is exact.
const vec2 f32_ln_2 = vec2(0.693145751953125, 1.42860682030941723e-6);
const vec2 f32_log10_2 = vec2(0.301025390625, 4.60503898119521374e-6);
const float f32_log2_e = 1.44269504088896341, f32_log10_e = 0.434294481903251828;

// Vulkan lets a quotient be 2.5 ulp out. A step of Newton's method mends that.
float f32_reciprocal(float x) {
    precise float rough = 1 / x;
    precise float refined = fma(rough, fma(-x, rough, 1.0), rough);
    return refined;
}

// Returns (atanh(s) - s - s^3 / 3) / s^5, given z = s^2 < 0.03.
float f32_atanh_series(float z) {
    precise float sum = fma(fma(z, 1.0 / 13, 1.0 / 11), z, 1.0 / 9);
    sum = fma(fma(sum, z, 1.0 / 7), z, 1.0 / 5);
    return sum;
}

// Returns (exp(r) - 1 - r) / r^2, for |r| < 0.35.
float f32_exp_series(float r) {
    precise float sum = fma(fma(fma(r, 1.0 / 40320, 1.0 / 5040), r, 1.0 / 720), r, 1.0 / 120);
    sum = fma(fma(fma(sum, r, 1.0 / 24), r, 1.0 / 6), r, 0.5);
    return sum;
}

#include "shaders/expressions/functions.glsl"
