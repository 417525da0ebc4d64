// The accumulator of float products: a significand from 1 to 2, and a 32-bit exponent. A tree of
// plain floats can overflow in one branch and underflow in another, and so give NaN for 0 or 1.
//
// x and y hold the significand's high and low words, and z the exponent. 0, the infinities and NaN
// are their own significands, and their exponents mean nothing.

#ifdef ACC_F64
#define FRACTION_BITS 20 // in the high word
#define FIELD_MAX 2047
#else
#define FRACTION_BITS 23
#define FIELD_MAX 255
#endif
#define BIAS (FIELD_MAX / 2)
#define EXPONENT_MAX 0x3fffffff // so that two can be added

uvec2 words_of(real_t value) {
#ifdef ACC_F64
    return unpackDouble2x32(value).yx;
#else
    return uvec2(floatBitsToUint(value), 0);
#endif
}

real_t real_of(uvec2 words) {
#ifdef ACC_F64
    return packDouble2x32(words.yx);
#else
    return uintBitsToFloat(words.x);
#endif
}

int field_of(uvec2 words) {
    return int(words.x >> FRACTION_BITS) & FIELD_MAX;
}

// Past either end of the exponent field's range, the value becomes 0 or infinite.
uvec2 with_field(uvec2 words, int field) {
    if (field <= 0 || field >= FIELD_MAX)
        words = uvec2(words.x & 0x80000000u, 0);
    words.x &= ~(uint(FIELD_MAX) << FRACTION_BITS);
    return uvec2(words.x | uint(clamp(field, 0, FIELD_MAX)) << FRACTION_BITS, words.y);
}

acc_t scaled(real_t value, int exponent) {
    uvec2 words = words_of(value);
    int field = field_of(words);
    if (field == FIELD_MAX)
        return acc_t(words, 0);
    return acc_t(with_field(words, field == 0 ? 0 : BIAS),
                 clamp(exponent + field - BIAS, -EXPONENT_MAX, EXPONENT_MAX));
}

real_t unscaled(acc_t value) {
    bool ordinary = field_of(value.xy) == BIAS;
    return real_of(ordinary ? with_field(value.xy, BIAS + int(value.z)) : value.xy);
}

acc_t identity(uint op) {
    return scaled(1, 0);
}

acc_t combine(uint op, acc_t a, acc_t b) {
    precise real_t product = real_of(a.xy) * real_of(b.xy);
    return scaled(product, int(a.z) + int(b.z));
}
