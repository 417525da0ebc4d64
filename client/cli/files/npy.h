/* NumPy's .npy format. */
#ifndef CLI_FILES_NPY_H
#define CLI_FILES_NPY_H

#include <stdio.h>

#include "client/cli/files/array.h"

bool npy_has_magic(const char *bytes, size_t size);
/* NumPy has every type but bf16. */
bool npy_holds(vkm_dtype dtype);

/* Sets the array's layout, and points its data into `bytes`, swapping big-endian data in place.
 * Fortran order becomes strides. */
bool npy_parse(char *bytes, size_t size, struct array *array, struct error *error);

/* Writes what goes before the elements of a dense array, whose type .npy holds. */
void npy_write_header(FILE *stream, const struct layout *layout);

#endif
