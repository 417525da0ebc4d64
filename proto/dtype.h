/* The names, sizes and kinds of element types, and the bits of floats. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "proto/vkmill_codes.h"

/* Entry i names the type i + 1; the list ends with NULL. */
extern const char *const dtype_names[];

/* For an unknown type or name, these three return NULL, 0 and VKM_NO_DTYPE. */
const char *dtype_name(vkm_dtype dtype);
unsigned dtype_size(vkm_dtype dtype);
vkm_dtype dtype_from_name(const char *name, size_t length);

bool dtype_is_float(vkm_dtype dtype);
bool dtype_is_signed_integer(vkm_dtype dtype);
bool dtype_is_unsigned_integer(vkm_dtype dtype);

/* float_bits() returns the bits of the float type's nearest value, with ties to even. float_value()
 * returns the value that such bits have. */
uint64_t float_bits(double value, vkm_dtype dtype);
double float_value(uint64_t bits, vkm_dtype dtype);
