// The functions of functions.glsl for f64, named f64_log() and so on. singles.glsl explains what
// each definition here is for.

#define NAMED(name) f64_##name
#define REAL double
#define WORD uint64_t
#define SIGNED_WORD int64_t
#define BITS doubleBitsToUint64
#define FROM_BITS uint64BitsToDouble
#define FRACTION 52
#define EMAX 1023

const dvec2 f64_ln_2 = dvec2(0.6931471805592082lf, 7.371002565167799e-13lf);
const dvec2 f64_log10_2 = dvec2(0.301029995663157lf, 8.241712586023572e-13lf);
const double f64_log2_e = 1.44269504088896341lf, f64_log10_e = 0.434294481903251828lf;

// Vulkan promises no more of an f64 quotient than of an f32 one. x must lie in f32's range.
double f64_reciprocal(double x) {
    precise double rough = double(1 / float(x)), error = fma(-x, rough, 1.0lf);
    precise double refined = fma(rough, fma(error, error, error), rough);
    return refined;
}

double f64_atanh_series(double z) {
    precise double sum = fma(fma(fma(z, 1.0lf / 25, 1.0lf / 23), z, 1.0lf / 21), z, 1.0lf / 19);
    sum = fma(fma(fma(fma(sum, z, 1.0lf / 17), z, 1.0lf / 15), z, 1.0lf / 13), z, 1.0lf / 11);
    sum = fma(fma(fma(sum, z, 1.0lf / 9), z, 1.0lf / 7), z, 1.0lf / 5);
    return sum;
}

double f64_exp_series(double r) {
    precise double sum = fma(r, 1.0lf / 6227020800.0lf, 1.0lf / 479001600);
    sum = fma(fma(fma(sum, r, 1.0lf / 39916800), r, 1.0lf / 3628800), r, 1.0lf / 362880);
    sum = fma(fma(fma(sum, r, 1.0lf / 40320), r, 1.0lf / 5040), r, 1.0lf / 720);
    sum = fma(fma(fma(fma(sum, r, 1.0lf / 120), r, 1.0lf / 24), r, 1.0lf / 6), r, 0.5lf);
    return sum;
}

#include "shaders/expressions/functions.glsl"
