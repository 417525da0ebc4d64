// Element types: their bits in memory, and conversions. A `type` is always a specialisation
// constant, so each function shrinks to the few instructions of one case.

layout(constant_id = ID_NATIVE_HALF) const uint NATIVE_HALF = 0;

layout(buffer_reference, scalar, buffer_reference_align = 1) buffer Bytes1 { uint8_t value; };
layout(buffer_reference, scalar, buffer_reference_align = 2) buffer Bytes2 { uint16_t value; };
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Bytes4 { uint value; };
layout(buffer_reference, scalar, buffer_reference_align = 8) buffer Bytes8 { uint64_t value; };
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Bytes16 { uvec4 value; };

#define INFINITE real_t(uintBitsToFloat(0x7f800000u))
#define NOT_A_NUMBER real_t(uintBitsToFloat(0x7fc00000u))

// Declares a thread's ITEMS elements, with a function to get one and another to set it. They are
// kept in words, since NVIDIA's compiler leaves some arrays of 64-bit elements in memory.
#define BITS_ARRAY(low, high, get, set)                                                            \
    uint low[ITEMS], high[ITEMS];                                                                  \
    bits_t get(uint i) {                                                                           \
        return bits_t(packUint2x32(uvec2(low[i], high[i])));                                       \
    }                                                                                              \
    void set(uint i, bits_t bits) {                                                                \
        low[i] = uint(bits);                                                                       \
        high[i] = uint(uint64_t(bits) >> 32);                                                      \
    }

// These have no branch. A driver inlines every call before it applies the constants, and its time
// to build a pipeline follows the size of the result.
#define SET_OF(a, b, c, d) (1u << a | 1u << b | 1u << c | 1u << d)
#define LOG_SIZE(type, log) uint(log) << 2 * type
const uint LOG_SIZES = LOG_SIZE(TYPE_U16, 1) | LOG_SIZE(TYPE_I16, 1) | LOG_SIZE(TYPE_F16, 1) |
                       LOG_SIZE(TYPE_BF16, 1) | LOG_SIZE(TYPE_U32, 2) | LOG_SIZE(TYPE_I32, 2) |
                       LOG_SIZE(TYPE_F32, 2) | LOG_SIZE(TYPE_U64, 3) | LOG_SIZE(TYPE_I64, 3) |
                       LOG_SIZE(TYPE_F64, 3);

uint size_of(const uint type) {
    return mix(1u << (LOG_SIZES >> 2 * type & 3u), SCALED_BYTES, type == TYPE_SCALED);
}

bool is_float(const uint type) {
    return (SET_OF(TYPE_F16, TYPE_BF16, TYPE_F32, TYPE_F64) >> type & 1u) != 0;
}

bool is_signed(const uint type) {
    return (SET_OF(TYPE_I8, TYPE_I16, TYPE_I32, TYPE_I64) >> type & 1u) != 0;
}

bits_t top_bit(const uint type) {
    return bits_t(1) << 8 * size_of(type) - 1;
}

bits_t all_bits(const uint type) {
    return top_bit(type) * 2 - 1;
}

bits_t infinity_bits(const uint type) {
    uint fraction = mix(mix(52, 23, type == TYPE_F32), 10, type == TYPE_F16);
    return top_bit(type) - bits_t(1ul << mix(fraction, 7, type == TYPE_BF16));
}

// An unsigned number that is less for a lesser float, the same for both zeroes, and greatest for
// NaN.
bits_t float_order(bits_t bits, const uint type) {
    bits_t infinity = infinity_bits(type), magnitude = bits & top_bit(type) - 1;
    bits_t order = bits >= top_bit(type) ? infinity - magnitude : infinity + magnitude;
    return magnitude > infinity ? all_bits(type) : order;
}

bool is_zero(bits_t bits, const uint type) {
    return (bits & all_bits(type) >> uint(is_float(type))) == 0;
}

bits_t load_element(uint64_t address, uint type) {
    if (size_of(type) == 1)
        return uint(Bytes1(address).value);
    if (size_of(type) == 2)
        return uint(Bytes2(address).value);
    if (size_of(type) == 4)
        return Bytes4(address).value;
    return bits_t(Bytes8(address).value);
}

void store_element(uint64_t address, uint type, uint64_t bits) {
    if (size_of(type) == 1)
        Bytes1(address).value = uint8_t(uint(bits));
    else if (size_of(type) == 2)
        Bytes2(address).value = uint16_t(uint(bits));
    else if (size_of(type) == 4)
        Bytes4(address).value = uint(bits);
    else
        Bytes8(address).value = bits;
}

float half_to_float(uint bits) {
    if (NATIVE_HALF == 0 && (bits & 0x7c00u) == 0) {
        uint magnitude = floatBitsToUint(float(bits & 0x3ffu) * (1.0 / 16777216.0));
        return uintBitsToFloat(magnitude | (bits & 0x8000u) << 16);
    }
    return unpackHalf2x16(bits).x;
}

// Rounds to nearest, ties to even.
uint float_to_half(float value) {
    if (NATIVE_HALF != 0)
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

// Of a signed type of up to 32 bits.
int to_int(bits_t bits, uint type) {
    uint spare = 32 - 8 * size_of(type);
    return int(uint(bits) << spare) >> spare;
}

// A 32-bit sum of elements of `type`.
uint64_t widen_word(uint word, uint type) {
    return is_signed(type) ? uint64_t(int64_t(int(word))) : uint64_t(word);
}

bits_t widen_integer(bits_t bits, uint type) {
    return is_signed(type) && size_of(type) < 8 ? bits_t(int64_t(to_int(bits, type))) : bits;
}

// An integer of any type, in any module.
uint64_t load_integer(uint64_t address, uint type) {
    if (size_of(type) == 8)
        return Bytes8(address).value;
    return widen_word(uint(widen_integer(load_element(address, type), type)), type);
}

real_t to_real(bits_t bits, uint type) {
    if (type == TYPE_F16)
        return half_to_float(uint(bits));
    if (type == TYPE_F32 || type == TYPE_BF16)
        return uintBitsToFloat(uint(bits) << (type == TYPE_BF16 ? 16 : 0));
#ifdef ACC_F64
    if (type == TYPE_F64)
        return uint64BitsToDouble(bits);
#endif
    if (size_of(type) == 8)
        return is_signed(type) ? real_t(int64_t(bits)) : real_t(bits);
    return is_signed(type) ? real_t(to_int(bits, type)) : real_t(uint(bits));
}

// `type` is a float type.
bits_t from_real(real_t value, uint type) {
    float single = float(value);
#ifdef ACC_F64
    if (type == TYPE_F64)
        return doubleBitsToUint64(value);
    // Rounding twice can go the wrong way at a tie, unless the first rounding is to odd.
    if (size_of(type) == 2 && double(single) != value) {
        uint toward_zero = floatBitsToUint(single) - uint(abs(double(single)) > abs(value));
        single = uintBitsToFloat(toward_zero | 1u);
    }
#endif
    if (type == TYPE_BF16)
        return single_to_bfloat(floatBitsToUint(single));
    return type == TYPE_F16 ? float_to_half(single) : floatBitsToUint(single);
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
    // Word by word: NVIDIA's driver 580 saturates the low word of a direct conversion to 64 bits
    // when that word is taken on its own.
    uint high = uint(abs(value) * real_t(1.0 / 4294967296.0));
    uint low = uint(abs(value) - real_t(high) * real_t(4294967296.0));
    bits_t magnitude = bits_t(packUint2x32(uvec2(low, high)));
    return value < 0 ? 0 - magnitude : magnitude;
}

uint integer_to_odd_single(bits_t bits, uint type) {
    bool negative = is_signed(type) && bits >= top_bit(type);
    uint64_t magnitude = negative ? 0 - bits & all_bits(type) : bits;
    uvec2 words = unpackUint2x32(magnitude);
    int excess = max((words.y != 0 ? 32 + findMSB(words.y) : findMSB(words.x)) - 23, 0);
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
#ifdef ACC_F64
    if (from == TYPE_F32 && (bits & 0x7f800000u) == 0) {
        double magnitude = double(uint(bits) & 0x7fffffu) * uint64BitsToDouble(874ul << 52);
        value = uint64BitsToDouble(doubleBitsToUint64(magnitude) | (bits >> 31) << 63);
    }
#endif
    return is_float(to) ? from_real(value, to) : real_to_integer(value, to) & all_bits(to);
}
