// Conversions between element types. They come in three forms: through f32, through f64, and in
// integers for a device without f64. convert() and its kin are the forms of the module's real_t.

// With NVIDIA's driver, f16 conversions round to nearest and keep denormals.
layout(constant_id = ID_NVIDIA) const uint NVIDIA = 0;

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

#ifdef HAS_F64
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
#endif

uint integer_to_odd_single(bits_t bits, uint type) {
    bool negative = is_signed(type) && bits >= top_bit(type);
    uint64_t magnitude = negative ? 0 - bits & all_bits(type) : bits;
    int excess = max(highest_bit(magnitude) - 23, 0);
    uint leading = uint(magnitude >> excess) | uint(magnitude >> excess << excess != magnitude);
    return floatBitsToUint(float(leading)) + (excess << 23) | uint(negative) << 31;
}

#define REAL float
#define REAL_BITS 32
#define NAMED(name) single_##name
#include "shaders/numbers/real.glsl"

#ifdef HAS_F64
#define REAL double
#define REAL_BITS 64
#define NAMED(name) double_##name
#include "shaders/numbers/real.glsl"
#elif defined(ACC_EMULATED) || defined(FUSED)
#include "shaders/numbers/emulated.glsl"
#endif

#if defined(ACC_EMULATED)
#define convert emulated_convert
#elif defined(ACC_F64)
#define convert double_convert
#define to_real double_to_real
#define from_real double_from_real
#define from_result double_from_result
#else
#define convert single_convert
#define to_real single_to_real
#define from_real single_from_real
#define from_result single_from_result
#endif
