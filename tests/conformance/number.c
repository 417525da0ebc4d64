#include "number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "an element is a word's first bytes");

const vkm_dtype all_types[TYPES] = {VKM_U32, VKM_U64, VKM_U8,  VKM_U16, VKM_I32, VKM_I64,
                                    VKM_I8,  VKM_I16, VKM_F32, VKM_F64, VKM_F16, VKM_BF16};

bool is_float(vkm_dtype type) {
    return is_short_float(type) || type == VKM_F32 || type == VKM_F64;
}

bool is_short_float(vkm_dtype type) {
    return type == VKM_F16 || type == VKM_BF16;
}

int fraction_bits(vkm_dtype type) {
    return type == VKM_BF16 ? 7 : type == VKM_F16 ? 10 : type == VKM_F32 ? 23 : 52;
}

unsigned type_bits(vkm_dtype type) {
    return 8 * (unsigned)vkm_dtype_size(type);
}

uint64_t low_bits(unsigned count) {
    return UINT64_MAX >> (64 - count);
}

uint64_t sign_bit(vkm_dtype type) {
    return UINT64_C(1) << (type_bits(type) - 1);
}

uint64_t infinity_bits(vkm_dtype type) {
    return sign_bit(type) - (UINT64_C(1) << fraction_bits(type));
}

bool is_signed(vkm_dtype type) {
    return type != VKM_U8 && type != VKM_U16 && type != VKM_U32 && type != VKM_U64;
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

/* The power of two that is the smallest denormal. */
static int least_spacing(vkm_dtype type) {
    return type == VKM_F16 ? -24 : -133;
}

static double short_value(vkm_dtype type, uint64_t bits) {
    uint64_t magnitude = bits & ~sign_bit(type), one = UINT64_C(1) << fraction_bits(type);
    int exponent = (int)(magnitude / one);
    double size = magnitude > infinity_bits(type)    ? NAN
                  : magnitude == infinity_bits(type) ? INFINITY
                  : exponent == 0
                      ? ldexp((double)magnitude, least_spacing(type))
                      : ldexp((double)(one + magnitude % one), least_spacing(type) + exponent - 1);
    return bits & sign_bit(type) ? -size : size;
}

/* Which power of two lies between neighbouring values of this finite size. */
static int short_spacing(vkm_dtype type, real size) {
    int spacing = size == 0 ? least_spacing(type) : ilogbl(size) - fraction_bits(type);
    return spacing > least_spacing(type) ? spacing : least_spacing(type);
}

static uint64_t short_bits(vkm_dtype type, real value) {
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
    return fabsl(rounded) > short_value(type, infinity_bits(type) - 1) ? rounded * INFINITY
                                                                       : rounded;
}

/* ---- Elements of any type ---- */

uint64_t load_bits(vkm_dtype type, const void *elements, uint64_t index) {
    switch (vkm_dtype_size(type)) {
    case 1:
        return ((const uint8_t *)elements)[index];
    case 2:
        return ((const uint16_t *)elements)[index];
    case 4:
        return ((const uint32_t *)elements)[index];
    default:
        return ((const uint64_t *)elements)[index];
    }
}

real load(vkm_dtype type, const void *elements, uint64_t index) {
    if (type == VKM_F64)
        return ((const double *)elements)[index];
    if (type == VKM_F32)
        return ((const float *)elements)[index];
    uint64_t bits = load_bits(type, elements, index);
    return is_float(type) ? short_value(type, bits) : wrap(type, bits);
}

void store_bits(vkm_dtype type, void *elements, uint64_t index, uint64_t bits) {
    size_t size = vkm_dtype_size(type);
    memcpy((char *)elements + index * size, &bits, size);
}

void store(vkm_dtype type, void *elements, uint64_t index, real value) {
    if (type == VKM_F64)
        ((double *)elements)[index] = (double)value;
    else if (type == VKM_F32)
        ((float *)elements)[index] = (float)value;
    else
        store_bits(type, elements, index,
                   is_float(type) ? short_bits(type, value) : to_bits(value));
}

uint64_t to_bits(real integer) {
    return integer < 0 ? (uint64_t)(int64_t)integer : (uint64_t)integer;
}

real wrap(vkm_dtype type, uint64_t bits) {
    switch (type) {
    case VKM_U8:
        return (uint8_t)bits;
    case VKM_I8:
        return (int8_t)bits;
    case VKM_U16:
        return (uint16_t)bits;
    case VKM_I16:
        return (int16_t)bits;
    case VKM_U32:
        return (uint32_t)bits;
    case VKM_I32:
        return (int32_t)bits;
    case VKM_I64:
        return (int64_t)bits;
    default:
        return bits;
    }
}

real convert(real value, vkm_dtype from, vkm_dtype to) {
    if (is_short_float(to))
        return round_to_short(to, value);
    if (to == VKM_F32)
        return (float)value;
    if (to == VKM_F64)
        return (double)value;
    if (!is_float(from))
        return from == to ? value : wrap(to, to_bits(value));
    if (isnan(value))
        return 0;
    return wrap(to, to_bits(fminl(fmaxl(value, lowest(to)), highest(to))));
}

void *allocate(uint64_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory) {
        perror("vkmill-conformance");
        abort();
    }
    return memory;
}
