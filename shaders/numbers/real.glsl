// Conversions through one float type. convert.glsl includes this file once for each type, after
// defining REAL as the type, REAL_BITS as its width, and NAMED() as the prefix of these functions.

#if REAL_BITS == 64
// NVIDIA's driver may widen an f16 to f64 in one step, which flushes a denormal.
#define KEEPS_HALF_DENORMALS false
#define FROM_SINGLE(bits) from_single(bits)
#define TO_SINGLE(value, type) to_single(value, type)
#else
#define KEEPS_HALF_DENORMALS (NVIDIA != 0)
#define FROM_SINGLE(bits) uintBitsToFloat(bits)
#define TO_SINGLE(value, type) floatBitsToUint(value)
#endif

float NAMED(half_to_float)(uint bits) {
    if (!KEEPS_HALF_DENORMALS && (bits & 0x7c00u) == 0) {
        uint magnitude = floatBitsToUint(float(bits & 0x3ffu) * (1.0 / 16777216.0));
        return uintBitsToFloat(magnitude | (bits & 0x8000u) << 16);
    }
    return unpackHalf2x16(bits).x;
}

REAL NAMED(to_real)(bits_t bits, uint type) {
    if (type == TYPE_F16)
        return NAMED(half_to_float)(uint(bits));
    if (type == TYPE_F32 || type == TYPE_BF16)
        return FROM_SINGLE(uint(bits) << (type == TYPE_BF16 ? 16 : 0));
#if REAL_BITS == 64
    if (type == TYPE_F64)
        return uint64BitsToDouble(bits);
#endif
    if (size_of(type) == 8)
        return is_signed(type) ? REAL(int64_t(bits)) : REAL(bits);
    return is_signed(type) ? REAL(to_int(bits, type)) : REAL(uint(bits));
}

// Rounds a value to a float type, and returns its bits.
bits_t NAMED(from_real)(REAL value, uint type) {
#if REAL_BITS == 64
    if (type == TYPE_F64)
        return doubleBitsToUint64(value);
#endif
    uint single = TO_SINGLE(value, type);
    if (type == TYPE_BF16)
        return single_to_bfloat(single);
    return type == TYPE_F16 ? float_to_half(uintBitsToFloat(single)) : single;
}

// Does the same for a result of arithmetic, and stores every NaN as one pattern: which NaN an
// operation passes on depends on how a compiler orders its operands. In f32, NVIDIA's devices give
// only one NaN anyway.
bits_t NAMED(from_result)(REAL value, uint type) {
    bits_t bits = NAMED(from_real)(value, type);
#if REAL_BITS == 32 && !defined(ACC_SCALED)
    if (NVIDIA != 0)
        return bits;
#endif
    return mix(bits, quiet_nan_bits(type), isnan(value));
}

bits_t NAMED(real_to_integer)(REAL value, uint type) {
    bits_t highest = is_signed(type) ? top_bit(type) - 1 : all_bits(type);
    REAL beyond = REAL(top_bit(type)) * (is_signed(type) ? 1 : 2);
    if (isnan(value))
        return 0;
    if (value >= beyond)
        return highest;
    if (value <= (is_signed(type) ? -beyond : REAL(0)))
        return is_signed(type) ? top_bit(type) : bits_t(0);
    // The conversion goes word by word. NVIDIA's driver 580 saturates the low word of a direct
    // conversion to 64 bits when that word is taken on its own.
    uint high = uint(abs(value) * REAL(1.0 / 4294967296.0));
    uint low = uint(abs(value) - REAL(high) * REAL(4294967296.0));
    bits_t magnitude = bits_t(packUint2x32(uvec2(low, high)));
    return value < 0 ? 0 - magnitude : magnitude;
}

bits_t NAMED(convert)(bits_t bits, uint from, uint to) {
    if (from == to)
        return bits;
    if (!is_float(from) && !is_float(to))
        return widen_integer(bits, from) & all_bits(to);
    // A device may flush an f32 denormal as it converts it, and min and max must stay exact.
    if (from == TYPE_BF16) {
        bits <<= 16;
        from = TYPE_F32;
    }
    if (from == TYPE_F32 && (to == TYPE_F32 || to == TYPE_BF16))
        return to == TYPE_F32 ? uint(bits) : single_to_bfloat(uint(bits));
    // Through f32, a long integer would be rounded twice, unless the first rounding is to odd.
    if (!is_float(from) && size_of(from) >= 4 && to == TYPE_BF16)
        return single_to_bfloat(integer_to_odd_single(bits, from));
    REAL value = NAMED(to_real)(bits, from);
    return is_float(to) ? NAMED(from_real)(value, to)
                        : NAMED(real_to_integer)(value, to) & all_bits(to);
}

#undef KEEPS_HALF_DENORMALS
#undef FROM_SINGLE
#undef TO_SINGLE
#undef REAL
#undef REAL_BITS
#undef NAMED
