// The exponential and logarithm in the accumulator's precision. GLSL has them for f32 only.

PLAN_CONSTANT(ROUGH_EXP, ID_ROUGH_EXP, 0);

#ifdef HAS_F64
double double_exponential(double x) {
    if (ROUGH_EXP != 0)
        return exp(float(x));
    // x = k ln 2 + r. The first part of ln 2 has 32 bits, so its product with k is exact.
    double k = roundEven(x * 1.4426950408889634lf);
    precise double r = (x - k * 0.69314718036912381649lf) - k * 1.9082149292705877e-10lf;
    // With |r| <= ln 2 / 2, the series' 13th term is below 2e-16.
    double coefficient = 1.0lf / 479001600.0lf;
    double series = coefficient;
    [[unroll]] for (uint i = 0; i < 12; i++) {
        coefficient *= double(12 - i);
        series = fma(series, r, i >= 10 ? 1.0lf : coefficient);
    }
    precise double result = series * packDouble2x32(uvec2(0, uint(int(k) + 1023) << 20));
    return x < -708.0lf ? 0.0lf : x > 709.0lf ? INFINITE : result;
}
#endif

#ifdef ACC_F64

#define exponential double_exponential

// x must be finite and at least 1. Each Newton step doubles the digits of f32's logarithm.
double logarithm(double x) {
    precise double y = log(float(x));
    if (ROUGH_EXP == 0)
        UNROLLED(i, 2) y += fma(x, exponential(-y), -1.0lf);
    return y;
}

#else

#define logarithm log

#endif
