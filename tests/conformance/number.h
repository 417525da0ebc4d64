/* Elements of every type as one wide number, and the documented conversions between types. */
#ifndef CONFORMANCE_NUMBER_H
#define CONFORMANCE_NUMBER_H

#include <float.h>
#include <stdbool.h>
#include <vkmill.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

typedef long double real;
_Static_assert(LDBL_MANT_DIG >= 64, "a real must hold every 64-bit integer, and outdo f64");

/* Every type: the integers, and then the floats. */
enum { INTEGER_TYPES = 8, TYPES = 12 };
extern const vkm_dtype all_types[TYPES];

bool is_float(vkm_dtype type);
/* Whether it is f16 or bf16. */
bool is_short_float(vkm_dtype type);
/* How many bits of a float type's significand are stored. */
int fraction_bits(vkm_dtype type);
unsigned type_bits(vkm_dtype type);
uint64_t sign_bit(vkm_dtype type);
uint64_t infinity_bits(vkm_dtype type);
bool is_signed(vkm_dtype type);
/* The ends of a type's range, which for floats are infinite. */
real lowest(vkm_dtype type);
real highest(vkm_dtype type);

real load(vkm_dtype type, const void *elements, uint64_t index);
uint64_t load_bits(vkm_dtype type, const void *elements, uint64_t index);
/* The type must hold `value` exactly. */
void store(vkm_dtype type, void *elements, uint64_t index, real value);
void store_bits(vkm_dtype type, void *elements, uint64_t index, uint64_t bits);

/* A mask of the lowest bits, from 1 to 64 of them. */
uint64_t low_bits(unsigned count);
/* An integer modulo 2^64, and the value of an integer type that has its low bits. */
uint64_t to_bits(real integer);
real wrap(vkm_dtype type, uint64_t bits);
real convert(real value, vkm_dtype from, vkm_dtype to);

/* Zeroed memory, or the end of the program: a test has no use for going on without it. */
void *allocate(uint64_t count, size_t size) __attribute__((returns_nonnull));

#endif
