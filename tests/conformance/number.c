#include "number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "an element is a word's first bytes");

enum { HALF_SIGN = 0x8000, HALF_INFINITY = 0x7c00, HALF_NAN = 0x7e00, HALF_LARGEST = 65504 };

bool is_float(vkm_dtype type) {
    return type == VKM_F16 || type == VKM_F32 || type == VKM_F64;
}

bool is_signed(vkm_dtype type) {
    return type == VKM_I32 || type == VKM_I64 || is_float(type);
}

real lowest(vkm_dtype type) {
    return is_signed(type) ? -highest(type) - 1 : 0;
}

real highest(vkm_dtype type) {
    if (is_float(type))
        return INFINITY;
    return UINT64_MAX >> (64 - 8 * vkm_dtype_size(type) + is_signed(type));
}

static double half_value(uint64_t bits) {
    int exponent = (int)(bits >> 10 & 31);
    double fraction = (double)(bits & 1023);
    double size = exponent == 31  ? (fraction > 0 ? NAN : INFINITY)
                  : exponent == 0 ? fraction * 0x1p-24
                                  : (1024 + fraction) * 0x1p-25 * (1 << exponent);
    return bits & HALF_SIGN ? -size : size;
}

/* Which power of two lies between neighbouring f16 values of this size. */
static int half_spacing(double size) {
    return size < 0x1p-14 ? -24 : ilogb(size) - 10;
}

static uint64_t half_bits(double value) {
    uint64_t sign = signbit(value) ? HALF_SIGN : 0;
    if (!isfinite(value))
        return sign | (isnan(value) ? HALF_NAN : HALF_INFINITY);
    int spacing = half_spacing(fabs(value));
    return sign | (((uint64_t)(spacing + 24) << 10) + (uint64_t)ldexp(fabs(value), -spacing));
}

static real round_to_half(real value) {
    if (!(fabsl(value) < 2 * HALF_LARGEST))
        return value * INFINITY;
    real spacing = ldexp(1, half_spacing(fabs((double)value)));
    real rounded = rintl(value / spacing) * spacing;
    return fabsl(rounded) > HALF_LARGEST ? rounded * INFINITY : rounded;
}

real load(vkm_dtype type, const void *elements, uint64_t index) {
    switch (type) {
    case VKM_U8:
        return ((const uint8_t *)elements)[index];
    case VKM_U32:
        return ((const uint32_t *)elements)[index];
    case VKM_I32:
        return ((const int32_t *)elements)[index];
    case VKM_U64:
        return ((const uint64_t *)elements)[index];
    case VKM_I64:
        return ((const int64_t *)elements)[index];
    case VKM_F16:
        return half_value(((const uint16_t *)elements)[index]);
    case VKM_F32:
        return ((const float *)elements)[index];
    default:
        return ((const double *)elements)[index];
    }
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
                   type == VKM_F16 ? half_bits((double)value) : to_bits(value));
}

uint64_t to_bits(real integer) {
    return integer < 0 ? (uint64_t)(int64_t)integer : (uint64_t)integer;
}

real wrap(vkm_dtype type, uint64_t bits) {
    switch (type) {
    case VKM_U8:
        return (uint8_t)bits;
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
    if (to == VKM_F16)
        return round_to_half(value);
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
