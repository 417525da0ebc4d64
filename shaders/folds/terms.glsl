// Converts elements to the accumulator of a scan or a reduction, and back.
//
// min, max, argmin and argmax all take the largest of unsigned keys made from the bits. That is
// exact for denormals, which float comparisons may flush. NaN is the largest key, so it spreads.

#if defined(ACC_SCALED)
const uint FOLD = OP_PROD;
#elif defined(ACC_FLOAT)
const uint FOLD = OP_SUM;
#else
PLAN_CONSTANT(FOLD, ID_FOLD, OP_SUM);
#endif
DERIVED bool FINDS_INDEX = FOLD == OP_ARGMIN || FOLD == OP_ARGMAX;
DERIVED bool SEEKS_MIN = FOLD == OP_MIN || FOLD == OP_ARGMIN;
DERIVED uint OP = FOLD <= OP_PROD ? FOLD : uint(OP_MAX);

#if defined(ACC_SCALED)

acc_t to_acc(bits_t bits, uint type) {
    return scaled(to_real(bits, type), 0);
}

bits_t from_acc(acc_t value, uint type) {
    return from_result(unscaled(value), type);
}

#elif defined(ACC_EMULATED)

#define to_acc(bits, type) convert(bits, type, TYPE_F64)
#define from_acc(value, type) convert(value, TYPE_F64, type)

#elif defined(ACC_FLOAT)

acc_t to_acc(bits_t bits, uint type) {
    return to_real(bits, type);
}

bits_t from_acc(acc_t value, uint type) {
    return from_result(value, type);
}

#else

acc_t to_acc(bits_t bits, uint type) {
    if (OP != OP_MAX)
        return acc_t(widen_integer(bits, type));
    bits_t direction = SEEKS_MIN ? all_bits(type) : bits_t(0);
    if (!is_float(type))
        return acc_t(bits ^ direction ^ (is_signed(type) ? top_bit(type) : bits_t(0)));
    if (FINDS_INDEX && bits == top_bit(type)) // -0 and +0 are equals
        bits = 0;
    bits_t key = bits ^ direction ^ (bits >= top_bit(type) ? all_bits(type) : top_bit(type));
    return acc_t((bits & ~top_bit(type)) > infinity_bits(type) ? all_bits(type) : key);
}

bits_t from_acc(bits_t key, uint type) {
    if (OP != OP_MAX)
        return size_of(type) < 4 ? key & all_bits(type) : key;
    bits_t direction = SEEKS_MIN ? all_bits(type) : bits_t(0);
    if (!is_float(type))
        return key ^ direction ^ (is_signed(type) ? top_bit(type) : bits_t(0));
    if (key == all_bits(type))
        return quiet_nan_bits(type);
    // The identity, key 0, lies below every float and stands for the infinity at that end.
    key = max(key, top_bit(type) - 1 - infinity_bits(type)) ^ direction;
    return key ^ (key >= top_bit(type) ? top_bit(type) : all_bits(type));
}

#endif

#ifdef ACC_FLOAT
const uint INITIAL_TYPE = ACC_TYPE;
#else
DERIVED uint INITIAL_TYPE = OUT_TYPE;
#endif

#if defined(ACC_EMULATED)
acc_t mean_of(acc_t sum, uint64_t terms) {
    return f64_divide(sum, convert(terms, TYPE_U64, TYPE_F64));
}
#elif defined(ACC_FLOAT) && !defined(ACC_SCALED)
// Returns sum / terms, refined. A device's division may be 2.5 ulp out, which would show in 6 / 3.
acc_t mean_of(acc_t sum, uint64_t terms) {
    acc_t count = acc_t(terms);
    if (terms == 0)
        return NOT_A_NUMBER;
    precise acc_t mean = sum / count;
    precise acc_t refined = mean + fma(-mean, count, sum) / count;
    return isinf(refined) || isnan(refined) ? mean : refined;
}
#endif
