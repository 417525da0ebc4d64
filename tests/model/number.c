#include "tests/model/number.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

const vkm_dtype all_types[TYPES] = {VKM_U32, VKM_U64, VKM_U8,  VKM_U16, VKM_I32, VKM_I64,
                                    VKM_I8,  VKM_I16, VKM_F32, VKM_F64, VKM_F16, VKM_BF16};

unsigned type_bits(vkm_dtype type) {
    return 8 * type_size(type);
}

int fraction_bits(vkm_dtype type) {
    return type == VKM_BF16 ? 7 : type == VKM_F16 ? 10 : type == VKM_F32 ? 23 : 52;
}

uint64_t sign_bit(vkm_dtype type) {
    return UINT64_C(1) << (type_bits(type) - 1);
}

uint64_t infinity_bits(vkm_dtype type) {
    return sign_bit(type) - (UINT64_C(1) << fraction_bits(type));
}

real lowest(vkm_dtype type) {
    return is_signed(type) ? -highest(type) - 1 : 0;
}

real highest(vkm_dtype type) {
    if (is_float(type))
        return INFINITY;
    return low_bits(type_bits(type) - is_signed(type));
}

/* ---- The 16-bit floats, f16 and bf16 ---- */

/* Returns the exponent of the smallest denormal. */
static int least_spacing(vkm_dtype type) {
    return type == VKM_F16 ? -24 : -133;
}

/* This is exp2() for the exponents of normal doubles, and several times as fast as ldexp(). */
static double power_of_two(int exponent) {
    uint64_t bits = (uint64_t)(DBL_MAX_EXP - 1 + exponent) << (DBL_MANT_DIG - 1);
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

double decode_short(vkm_dtype type, uint64_t bits) {
    uint64_t magnitude = bits & ~sign_bit(type), one = UINT64_C(1) << fraction_bits(type);
    int exponent = (int)(magnitude >> fraction_bits(type));
    double size;
    if (magnitude >= infinity_bits(type))
        size = magnitude == infinity_bits(type) ? INFINITY : NAN;
    else if (exponent == 0)
        size = (double)magnitude * power_of_two(least_spacing(type));
    else
        size = (double)(one | (magnitude & (one - 1))) *
               power_of_two(least_spacing(type) + exponent - 1);
    return copysign(size, bits & sign_bit(type) ? -1 : 1);
}

/* Returns the exponent of the gap between neighbouring values of this finite size. */
static int short_spacing(vkm_dtype type, real size) {
    int spacing = size == 0 ? least_spacing(type) : ilogbl(size) - fraction_bits(type);
    return spacing > least_spacing(type) ? spacing : least_spacing(type);
}

static uint64_t encode_short(vkm_dtype type, real value) {
    uint64_t sign = signbit(value) ? sign_bit(type) : 0, infinity = infinity_bits(type);
    if (!isfinite(value))
        return sign | infinity | (isnan(value) ? infinity >> 1 : 0);
    int spacing = short_spacing(type, value);
    return sign | (((uint64_t)(spacing - least_spacing(type)) << fraction_bits(type)) +
                   (uint64_t)ldexpl(fabsl(value), -spacing));
}

static real round_to_short(vkm_dtype type, real value) {
    if (!isfinite(value))
        return value;
    real spacing = ldexpl(1, short_spacing(type, value));
    real rounded = rintl(value / spacing) * spacing;
    return fabsl(rounded) > decode_short(type, infinity_bits(type) - 1) ? rounded * INFINITY
                                                                        : rounded;
}

/* ---- Elements of any type ---- */

uint64_t encode(vkm_dtype type, real value) {
    uint64_t bits = 0;
    if (type == VKM_F64)
        memcpy(&bits, &(double){(double)value}, sizeof(double));
    else if (type == VKM_F32)
        memcpy(&bits, &(float){(float)value}, sizeof(float));
    else
        bits = is_float(type) ? encode_short(type, value) : to_bits(value);
    return bits;
}

real convert_to_other(real value, vkm_dtype from, vkm_dtype to) {
    if (is_short_float(to))
        return round_to_short(to, value);
    if (!is_float(from))
        return from == to ? value : wrap(to, to_bits(value));
    if (isnan(value))
        return 0;
    return wrap(to, to_bits(fminl(fmaxl(value, lowest(to)), highest(to))));
}

void *allocate(uint64_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory) {
        perror(program_invocation_short_name);
        abort();
    }
    return memory;
}
