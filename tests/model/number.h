/* Elements of every type as one wide number, and the documented conversions between types.
 *
 * The model keeps its own facts about types, so that it shares no mistake with the product. What a
 * check calls for each element is inline, since the benchmark checks hundreds of millions. */
#pragma once

#include <float.h>
#include <stdbool.h>
#include <string.h>
#include <vkmill.h>

#include "proto/containers.h"

typedef long double real;
_Static_assert(LDBL_MANT_DIG >= 64, "a real must hold every 64-bit integer, and outdo f64");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "an element is a word's first bytes");

/* Every type: the integers, and then the floats. */
enum { INTEGER_TYPES = 8, TYPES = 12 };
extern const vkm_dtype all_types[TYPES];

static inline uint64_t smaller(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t larger(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

/* Returns a mask of the lowest `count` bits, from 1 to 64 of them. */
static inline uint64_t low_bits(unsigned count) {
    return UINT64_MAX >> (64 - count);
}

/* ---- Types ---- */

/* Returns an element's size in bytes, or 0 for VKM_NO_DTYPE. */
static inline unsigned type_size(vkm_dtype type) {
    static const uint8_t sizes[TYPES + 1] = {
        [VKM_U8] = 1,  [VKM_I8] = 1,  [VKM_U16] = 2, [VKM_I16] = 2, [VKM_F16] = 2, [VKM_BF16] = 2,
        [VKM_U32] = 4, [VKM_I32] = 4, [VKM_F32] = 4, [VKM_U64] = 8, [VKM_I64] = 8, [VKM_F64] = 8};
    return sizes[type];
}

static inline bool is_short_float(vkm_dtype type) {
    return type == VKM_F16 || type == VKM_BF16;
}

static inline bool is_float(vkm_dtype type) {
    return is_short_float(type) || type == VKM_F32 || type == VKM_F64;
}

/* True for floats as well as for signed integers. */
static inline bool is_signed(vkm_dtype type) {
    return type != VKM_U8 && type != VKM_U16 && type != VKM_U32 && type != VKM_U64;
}

unsigned type_bits(vkm_dtype type);
/* Returns how many bits of a float type's significand are stored. */
int fraction_bits(vkm_dtype type);
uint64_t sign_bit(vkm_dtype type);
uint64_t infinity_bits(vkm_dtype type);
/* These two return the ends of a type's range, which for floats are infinite. */
real lowest(vkm_dtype type);
real highest(vkm_dtype type);

/* ---- Values and their bits ---- */

/* Returns an integer modulo 2^64. */
static inline uint64_t to_bits(real integer) {
    return integer < 0 ? (uint64_t)(int64_t)integer : (uint64_t)integer;
}

/* Returns the value of an integer type that has the low bits of `bits`. */
static inline real wrap(vkm_dtype type, uint64_t bits) {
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

/* Returns the value of an f16 or a bf16. A NaN keeps its sign and loses its payload. */
double decode_short(vkm_dtype type, uint64_t bits);

/* Returns the value of the element that has these bits. */
static inline real decode(vkm_dtype type, uint64_t bits) {
    if (type == VKM_F32) {
        float value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    if (type == VKM_F64) {
        double value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    return is_short_float(type) ? decode_short(type, bits) : wrap(type, bits);
}

/* Returns a word whose low bits are those of `value`, which the type must hold exactly. */
uint64_t encode(vkm_dtype type, real value);

/* This is convert() for a result that is neither f32 nor f64. */
real convert_to_other(real value, vkm_dtype from, vkm_dtype to);

/* Converts a value of one type to another, as the operations do. */
static inline real convert(real value, vkm_dtype from, vkm_dtype to) {
    if (to == VKM_F32)
        return (float)value;
    return to == VKM_F64 ? (double)value : convert_to_other(value, from, to);
}

/* ---- Dense arrays ---- */

static inline uint64_t load_bits(vkm_dtype type, const void *elements, uint64_t index) {
    switch (type_size(type)) {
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

static inline void store_bits(vkm_dtype type, void *elements, uint64_t index, uint64_t bits) {
    unsigned size = type_size(type);
    char *element = (char *)elements + index * size;
    /* A copy of a constant size is one instruction, and any other is a call. */
    if (size == 4)
        memcpy(element, &bits, 4);
    else if (size == 8)
        memcpy(element, &bits, 8);
    else
        memcpy(element, &bits, size);
}

static inline real load(vkm_dtype type, const void *elements, uint64_t index) {
    return decode(type, load_bits(type, elements, index));
}

/* Stores `value`, which the type must hold exactly. */
static inline void store(vkm_dtype type, void *elements, uint64_t index, real value) {
    store_bits(type, elements, index, encode(type, value));
}

/* Returns zeroed memory, or ends the program: a test has no use for going on without it. */
void *allocate(uint64_t count, size_t size) __attribute__((returns_nonnull));
