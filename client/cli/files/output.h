/* Writes an array to a file, which is replaced only on success. */
#ifndef CLI_FILES_OUTPUT_H
#define CLI_FILES_OUTPUT_H

#include "client/cli/files/array.h"

/* `path` is NULL or "-" for standard output. Only FORMAT_RAW takes an array that is not dense.
 * Messages leave the file's name to the caller. */
bool output_write(const char *path, enum format format, const struct array *array,
                  struct error *error);

#endif
