/* Writes arrays to files, which are replaced only if all of them can be written. */
#ifndef CLI_FILES_OUTPUT_H
#define CLI_FILES_OUTPUT_H

#include <stdio.h>

#include "client/cli/files/array.h"

#define OUTPUT_MAX_FILES 3

struct output_file {
    const char *path; /* NULL or "-" for standard output */
    enum format format;
    const struct array *array; /* only FORMAT_RAW takes one that is not dense */
};

/* The path, or "standard output". */
const char *output_name(const char *path);

/* By the extension, and text without one. For FORMAT_UNKNOWN, tell the user OUTPUT_NAME_ADVICE. */
enum format output_format(const char *path);
#define OUTPUT_NAME_ADVICE "name it .npy, .csv, .tsv, .txt, .raw or .bin"

/* Refuses a type that the format lacks. `remedy` is "", or another way out that ends with "or ". */
bool output_check_type(enum format format, vkm_dtype dtype, const char *remedy,
                       struct error *error);

/* Writes a dense array: a vector as a number a line, and others as a line for each run of the last
 * axis. Stops at an error, which stays with the stream. */
void output_write_text(FILE *stream, const struct array *array, char separator);

/* On failure, *culprit is the index of the file whose name the message leaves to the caller. */
bool output_write(const struct output_file *files, size_t count, size_t *culprit,
                  struct error *error);

#endif
