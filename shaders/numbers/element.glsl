// Properties, loads, stores and conversions of the element types. In a specialised kernel `type` is
// a constant, so each function shrinks to the few instructions of one case.

#define ELEMENT_POINTER(name, type, packing, alignment)                                            \
    layout(buffer_reference, packing, buffer_reference_align = alignment) ARRAY_BUFFER name {      \
        type value;                                                                                \
    }
ELEMENT_POINTER(Bytes1, uint8_t, scalar, 1);
ELEMENT_POINTER(Bytes2, uint16_t, scalar, 2);
ELEMENT_POINTER(Bytes4, uint, scalar, 4);
ELEMENT_POINTER(Bytes8, uint64_t, scalar, 8);
ELEMENT_POINTER(Bytes16, uvec4, std430, 16);

#define INFINITE real_t(uintBitsToFloat(0x7f800000u))
#define NOT_A_NUMBER real_t(uintBitsToFloat(0x7fc00000u))

// Declares an array of a thread's elements, with a getter and a setter. The elements are kept as
// 32-bit words, since NVIDIA's compiler leaves some arrays of 64-bit elements in local memory.
#define BITS_ARRAY(low, high, get, set)                                                            \
    uint low[MAX_ITEMS], high[MAX_ITEMS];                                                        \
    bits_t get(uint i) {                                                                           \
        return bits_t(packUint2x32(uvec2(low[i], high[i])));                                       \
    }                                                                                              \
    void set(uint i, bits_t bits) {                                                                \
        low[i] = uint(bits);                                                                       \
        high[i] = uint(uint64_t(bits) >> 32);                                                      \
    }

// The functions that describe a type have no branch. A driver inlines every call before it applies
// the constants, and its time to build a pipeline follows the size of the result.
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

uint fraction_bits(const uint type) {
    return mix(mix(mix(52, 23, type == TYPE_F32), 10, type == TYPE_F16), 7, type == TYPE_BF16);
}

bits_t infinity_bits(const uint type) {
    return top_bit(type) - bits_t(1ul << fraction_bits(type));
}

bits_t quiet_nan_bits(const uint type) {
    return infinity_bits(type) | infinity_bits(type) >> 1;
}

// Returns the index of the highest set bit, or -1 for 0.
int highest_bit(uint64_t value) {
    uvec2 words = unpackUint2x32(value);
    return words.y != 0 ? 32 + findMSB(words.y) : findMSB(words.x);
}

// Maps a float to an unsigned number in the same order. Both zeroes are equal, and NaN is greatest.
bits_t float_order(bits_t bits, const uint type) {
    bits_t infinity = infinity_bits(type), magnitude = bits & top_bit(type) - 1;
    bits_t order = bits >= top_bit(type) ? infinity - magnitude : infinity + magnitude;
    return magnitude > infinity ? all_bits(type) : order;
}

bool is_zero(bits_t bits, const uint type) {
    return (bits & all_bits(type) >> uint(is_float(type))) == 0;
}

// lavapipe may also run the loads of the sizes that are not taken: see has_array(). Once aligned,
// those stay within the element's page.
#ifdef GENERAL
#define ALIGNED(address, size) (LOCKSTEP != 0 ? address & ~uint64_t(size - 1) : address)
#else
#define ALIGNED(address, size) address
#endif

bits_t load_element(uint64_t address, uint type) {
    if (size_of(type) == 1)
        return uint(Bytes1(address).value);
    if (size_of(type) == 2)
        return uint(Bytes2(ALIGNED(address, 2)).value);
    if (size_of(type) == 4)
        return Bytes4(ALIGNED(address, 4)).value;
    return bits_t(Bytes8(ALIGNED(address, 8)).value);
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

// Sign-extends an integer of up to 32 bits.
int to_int(bits_t bits, uint type) {
    uint spare = 32 - 8 * size_of(type);
    return int(uint(bits) << spare) >> spare;
}

// Extends a 32-bit word to 64 bits, with its sign if `type` is signed.
uint64_t widen_word(uint word, uint type) {
    return is_signed(type) ? uint64_t(int64_t(int(word))) : uint64_t(word);
}

bits_t widen_integer(bits_t bits, uint type) {
    return is_signed(type) && size_of(type) < 8 ? bits_t(int64_t(to_int(bits, type))) : bits;
}

// Loads an integer of any type as 64 bits, even in a module whose bits_t has 32.
uint64_t load_integer(uint64_t address, uint type) {
    if (size_of(type) == 8)
        return Bytes8(ALIGNED(address, 8)).value;
    return widen_word(uint(widen_integer(load_element(address, type), type)), type);
}

#include "shaders/numbers/convert.glsl"
