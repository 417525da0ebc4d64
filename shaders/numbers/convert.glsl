// Conversions between element types, with the device's float arithmetic.

// With NVIDIA's driver, f16 conversions round to nearest and keep denormals.
layout(constant_id = ID_NVIDIA) const uint NVIDIA = 0;

#ifdef ACC_F64
// NVIDIA's driver may widen an f16 to f64 in one step, which flushes a denormal.
#define KEEPS_HALF_DENORMALS false
#else
#define KEEPS_HALF_DENORMALS (NVIDIA != 0)
#endif

float half_to_float(uint bits) {
    if (!KEEPS_HALF_DENORMALS && (bits & 0x7c00u) == 0) {
        uint magnitude = floatBitsToUint(float(bits & 0x3ffu) * (1.0 / 16777216.0));
        return uintBitsToFloat(magnitude | (bits & 0x8000u) << 16);
    }
    return unpackHalf2x16(bits).x;
}

// Rounds to nearest, ties to even.
uint float_to_half(float value) {
    if (NVIDIA != 0)
        return packHalf2x16(vec2(value, 0));
    uint sign = floatBitsToUint(value) >> 16 & 0x8000u;
    uint magnitude = floatBitsToUint(value) & 0x7fffffffu;
    if (magnitude >= 0x47800000u) // 65536
        return sign | (magnitude > 0x7f800000u ? 0x7e00u : 0x7c00u);
    if (magnitude < 0x38800000u) // 2^-14, below which halves count in steps of 2^-24
        return sign | uint(roundEven(uintBitsToFloat(magnitude) * 16777216.0));
    uint rebased = magnitude - (112u << 23);
    return sign | (rebased + 0xfffu + (rebased >> 13 & 1u)) >> 13;
}

// Rounds to nearest, ties to even.
uint single_to_bfloat(uint bits) {
    if ((bits & 0x7fffffffu) > 0x7f800000u)
        return bits >> 16 | 0x40u;
    return bits + 0x7fffu + (bits >> 16 & 1u) >> 16;
}

#ifdef ACC_F64
// A device may flush f32 denormals as it converts. So the next two functions count a denormal's
// steps in the low word of a power of two, whose last place is 2^-149.
#define STEP_COUNTER_FIELD (1023u - 149u + 52u)

double from_single(uint bits) {
    precise double steps = packDouble2x32(uvec2(bits & 0x7fffffu, STEP_COUNTER_FIELD << 20)) -
                           packDouble2x32(uvec2(0, STEP_COUNTER_FIELD << 20));
    double denormal = packDouble2x32(unpackDouble2x32(steps) | uvec2(0, bits & 0x80000000u));
    return (bits & 0x7f800000u) == 0 ? denormal : double(uintBitsToFloat(bits));
}

// Gives the f32 that rounds to the same value of `type` as `value` does. Rounding twice can go the
// wrong way at a tie, so for a 16-bit type the first rounding is to odd, or for a denormal is to
// bf16 at once. It works on bits because Mesa 26 takes double(float(x)) to be x.
uint to_single(double value, uint type) {
    const uint dropped = (1u << 52 - 23) - 1, spare = size_of(type) == 2 ? 16 : 0;
    uvec2 words = unpackDouble2x32(value);
    precise double steps = abs(value) + packDouble2x32(uvec2(0, STEP_COUNTER_FIELD + spare << 20));
    uint denormal = unpackDouble2x32(steps).x << spare | words.y & 0x80000000u;
    if (spare != 0)
        words.x = (words.x | (words.x & dropped) + dropped) & ~dropped;
    uint normal = floatBitsToUint(float(packDouble2x32(words)));
    return (words.y & 0x7fffffffu) < 1023u - 126u << 20 ? denormal : normal;
}
#else
#define from_single(bits) uintBitsToFloat(bits)
#define to_single(value, type) floatBitsToUint(value)
#endif

real_t to_real(bits_t bits, uint type) {
    if (type == TYPE_F16)
        return half_to_float(uint(bits));
    if (type == TYPE_F32 || type == TYPE_BF16)
        return from_single(uint(bits) << (type == TYPE_BF16 ? 16 : 0));
#ifdef ACC_F64
    if (type == TYPE_F64)
        return uint64BitsToDouble(bits);
#endif
    if (size_of(type) == 8)
        return is_signed(type) ? real_t(int64_t(bits)) : real_t(bits);
    return is_signed(type) ? real_t(to_int(bits, type)) : real_t(uint(bits));
}

// Rounds a value to a float type, and returns its bits.
bits_t from_real(real_t value, uint type) {
#ifdef ACC_F64
    if (type == TYPE_F64)
        return doubleBitsToUint64(value);
#endif
    uint single = to_single(value, type);
    if (type == TYPE_BF16)
        return single_to_bfloat(single);
    return type == TYPE_F16 ? float_to_half(uintBitsToFloat(single)) : single;
}

// Does the same for a result of arithmetic, and stores every NaN as one pattern: which NaN an
// operation passes on depends on how a compiler orders its operands. In f32, NVIDIA's devices give
// only one NaN anyway.
bits_t from_result(real_t value, uint type) {
    bits_t bits = from_real(value, type);
#if !defined(ACC_F64) && !defined(ACC_SCALED)
    if (NVIDIA != 0)
        return bits;
#endif
    return mix(bits, quiet_nan_bits(type), isnan(value));
}

bits_t real_to_integer(real_t value, uint type) {
    bits_t highest = is_signed(type) ? top_bit(type) - 1 : all_bits(type);
    real_t beyond = real_t(top_bit(type)) * (is_signed(type) ? 1 : 2);
    if (isnan(value))
        return 0;
    if (value >= beyond)
        return highest;
    if (value <= (is_signed(type) ? -beyond : real_t(0)))
        return is_signed(type) ? top_bit(type) : bits_t(0);
    // The conversion goes word by word. NVIDIA's driver 580 saturates the low word of a direct
    // conversion to 64 bits when that word is taken on its own.
    uint high = uint(abs(value) * real_t(1.0 / 4294967296.0));
    uint low = uint(abs(value) - real_t(high) * real_t(4294967296.0));
    bits_t magnitude = bits_t(packUint2x32(uvec2(low, high)));
    return value < 0 ? 0 - magnitude : magnitude;
}

uint integer_to_odd_single(bits_t bits, uint type) {
    bool negative = is_signed(type) && bits >= top_bit(type);
    uint64_t magnitude = negative ? 0 - bits & all_bits(type) : bits;
    int excess = max(highest_bit(magnitude) - 23, 0);
    uint leading = uint(magnitude >> excess) | uint(magnitude >> excess << excess != magnitude);
    return floatBitsToUint(float(leading)) + (excess << 23) | uint(negative) << 31;
}

bits_t convert(bits_t bits, uint from, uint to) {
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
    real_t value = to_real(bits, from);
    return is_float(to) ? from_real(value, to) : real_to_integer(value, to) & all_bits(to);
}
