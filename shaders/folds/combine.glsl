// The binary operator of a fold, combine(), and its identity, for each kind of accumulator.

#ifdef ACC_SCALED
#include "shaders/numbers/scaled.glsl"
#elif defined(ACC_EMULATED) // Only sums are emulated.
#define identity(op) 0ul
#define combine(op, a, b) f64_add(a, b)
#else

acc_t identity(const uint op) {
#ifdef ACC_FLOAT
    return mix(acc_t(op == OP_PROD), -INFINITE, op == OP_MAX);
#else
    return acc_t(op == OP_PROD);
#endif
}

// `op` is OP_SUM, OP_PROD or OP_MAX.
acc_t combine(const uint op, const acc_t a, const acc_t b) {
    precise acc_t sum = a + b, product = a * b;
    return mix(mix(max(a, b), product, op == OP_PROD), sum, op == OP_SUM);
}

#endif

// WORDS splits an unscaled accumulator into its low and high words, and JOINED rebuilds it.
#if defined(ACC_F64)
#define WORDS(value) unpackDouble2x32(value)
#define JOINED(words) packDouble2x32(words)
#elif defined(ACC_F32)
#define WORDS(value) uvec2(floatBitsToUint(value), 0)
#define JOINED(words) uintBitsToFloat((words).x)
#else
#define WORDS(value) unpackUint2x32(uint64_t(value))
#define JOINED(words) acc_t(packUint2x32(words))
#endif
