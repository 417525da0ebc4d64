/* The names, sizes and kinds of element types, and conversions of 16-bit floats. */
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

/* These convert f16 (half) and bf16 (bfloat). They round to nearest, with ties to even. */
uint16_t half_from_double(double value);
double half_to_double(uint16_t bits);
uint16_t bfloat_from_double(double value);
double bfloat_to_double(uint16_t bits);
