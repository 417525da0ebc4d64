/* Reads and writes NumPy's .npy format. */
#pragma once

#include <stdio.h>

#include "client/cli/files/array.h"

bool npy_has_magic(const char *bytes, size_t size);
/* True if .npy can hold the type, as it can every type but bf16. */
bool npy_holds(vkm_dtype dtype);

/* npy_parse() sets the array's layout and points its data into `bytes`. It swaps big-endian data in
 * place, and turns Fortran order into strides. */
bool npy_parse(char *bytes, size_t size, struct array *array, struct error *error);

/* npy_write_header() writes the header of a dense array, whose type .npy must hold. */
void npy_write_header(FILE *stream, const struct layout *layout);
