/* Writes arrays to files, which are replaced only if all of them can be written. */
#pragma once

#include <stdio.h>

#include "client/cli/files/array.h"

#define OUTPUT_MAX_FILES 3

struct output_file {
    const char *path; /* NULL or "-" for standard output */
    enum format format;
    const struct array *array; /* only FORMAT_RAW takes one that is not dense */
};

/* output_name() returns the path, or "standard output". */
const char *output_name(const char *path);

/* output_format() returns the format of the path's extension, or text if it has none. For
 * FORMAT_UNKNOWN, tell the user OUTPUT_NAME_ADVICE. */
enum format output_format(const char *path);
#define OUTPUT_NAME_ADVICE "name it .npy, .csv, .tsv, .txt, .raw or .bin"

/* output_check_type() refuses a type that the format lacks. `remedy` is "", or a further suggestion
 * that ends with "or ". */
bool output_check_type(enum format format, vkm_dtype dtype, const char *remedy,
                       struct error *error);

/* output_write_text() writes a dense array: a vector as one number a line, and any other shape as
 * one row a line. A vector's `next_column` goes beside it. It stops at an error, which ferror()
 * then shows. */
void output_write_text(FILE *stream, const struct array *array, char separator);

/* output_write() writes all the files. On failure, *culprit is the index of the file that failed,
 * whose name the caller adds to the error. */
bool output_write(const struct output_file *files, size_t count, size_t *culprit,
                  struct error *error);
