#include "proto/dtype.h"

#include <math.h>

#include "proto/names.h"

const char *const dtype_names[] = {"u32", "i32", "u64", "i64", "f16",  "f32", "f64",
                                   "u8",  "i8",  "u16", "i16", "bf16", NULL};
static const unsigned char sizes[] = {4, 4, 8, 8, 2, 4, 8, 1, 1, 2, 2, 2};

static bool is_known(vkm_dtype dtype) {
    return (unsigned)dtype - 1 < sizeof sizes;
}

const char *dtype_name(vkm_dtype dtype) {
    return is_known(dtype) ? dtype_names[dtype - 1] : NULL;
}

unsigned dtype_size(vkm_dtype dtype) {
    return is_known(dtype) ? sizes[dtype - 1] : 0;
}

vkm_dtype dtype_from_name(const char *name, size_t length) {
    return (vkm_dtype)(names_find(dtype_names, name, length) + 1);
}

bool dtype_is_float(vkm_dtype dtype) {
    return dtype == VKM_F16 || dtype == VKM_BF16 || dtype == VKM_F32 || dtype == VKM_F64;
}

bool dtype_is_signed_integer(vkm_dtype dtype) {
    return dtype == VKM_I8 || dtype == VKM_I16 || dtype == VKM_I32 || dtype == VKM_I64;
}

bool dtype_is_unsigned_integer(vkm_dtype dtype) {
    return is_known(dtype) && !dtype_is_float(dtype) && !dtype_is_signed_integer(dtype);
}

/* The 16-bit floats differ only in how many bits the fraction takes from the exponent. */
#define HALF_FRACTION 10
#define BFLOAT_FRACTION 7

static uint16_t short_from_double(double value, int fraction_bits) {
    int bias = 0x3fff >> fraction_bits;
    unsigned sign = signbit(value) ? 0x8000 : 0, infinity = 0x8000 - (1U << fraction_bits);
    double magnitude = fabs(value);
    if (isnan(value))
        return (uint16_t)(sign | infinity | infinity >> 1);
    if (magnitude >= ldexp(2, bias))
        return (uint16_t)(sign | infinity);
    /* A significand that rounds up to a power of two carries into the exponent, as it should. */
    int exponent = magnitude < ldexp(2, -bias) ? 1 - bias : ilogb(magnitude);
    unsigned significand = (unsigned)nearbyint(ldexp(magnitude, fraction_bits - exponent));
    return (uint16_t)(sign | (((unsigned)(exponent + bias - 1) << fraction_bits) + significand));
}

static double short_to_double(uint16_t bits, int fraction_bits) {
    int bias = 0x3fff >> fraction_bits, one = 1 << fraction_bits;
    int exponent = (bits & 0x7fff) >> fraction_bits, fraction = bits & (one - 1);
    double magnitude = exponent > 2 * bias ? (fraction ? NAN : INFINITY)
                       : exponent == 0     ? ldexp(fraction, 1 - bias - fraction_bits)
                                           : ldexp(fraction + one, exponent - bias - fraction_bits);
    return bits & 0x8000 ? -magnitude : magnitude;
}

/* An f32 shares the low half of `bits`, since the machine is little-endian. */
union float_bits {
    uint64_t bits;
    double f64;
    float f32;
};

uint64_t float_bits(double value, vkm_dtype dtype) {
    if (dtype == VKM_F16 || dtype == VKM_BF16)
        return short_from_double(value, dtype == VKM_F16 ? HALF_FRACTION : BFLOAT_FRACTION);
    if (dtype == VKM_F32)
        return (uint32_t)(union float_bits){.f32 = (float)value}.bits;
    return (union float_bits){.f64 = value}.bits;
}

double float_value(uint64_t bits, vkm_dtype dtype) {
    if (dtype == VKM_F16 || dtype == VKM_BF16)
        return short_to_double((uint16_t)bits, dtype == VKM_F16 ? HALF_FRACTION : BFLOAT_FRACTION);
    const union float_bits number = {bits};
    return dtype == VKM_F32 ? number.f32 : number.f64;
}
