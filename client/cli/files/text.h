/* Arrays as text: a number a line, or rows of a table. */
#ifndef CLI_FILES_TEXT_H
#define CLI_FILES_TEXT_H

#include <stdio.h>

#include "client/cli/files/array.h"

/* All zeroes reads every column, and works the rest out from the text. */
struct text_options {
    vkm_dtype dtype;
    const char *column_name;
    uint64_t column_number; /* from 1 */
    char separator;
    uint64_t skip_lines;
    bool has_skip_lines; /* the user has said where the table starts */
};

/* `text` has `size` bytes and then a NUL. One column gives a vector, and more a matrix. On success
 * the message of `note` is empty, or tells of a guess that the user should know about. */
bool text_parse(const char *text, size_t size, const struct text_options *options,
                struct array *array, struct error *note, struct error *error);

/* Writes a dense array: a vector as a number a line, and others as a line for each run of the last
 * axis. Stops at an error, which stays with the stream. */
void text_write(FILE *stream, const struct array *array, char separator);

#endif
