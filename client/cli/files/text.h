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

/* Guesses that the user should know about: one of each kind at most, so that none hides another.
 * The message of a kind with nothing to tell is empty. */
enum note_kind {
    NOTE_SEPARATOR,
    NOTE_HEADING,
    NOTE_ROW_LABELS,
    NOTE_COMMENT,
    NOTE_TOTAL,
    NOTE_POINT,
    NOTE_KINDS
};
struct notes {
    struct error of[NOTE_KINDS];
};
#define NOTE(notes, kind, ...) error_set(&(notes)->of[kind], VKM_OK, __VA_ARGS__)

/* `text` has `size` bytes and then a NUL. One column gives a vector, and more a matrix. */
bool text_parse(const char *text, size_t size, const struct text_options *options,
                struct array *array, struct notes *notes, struct error *error);

/* Writes a dense array: a vector as a number a line, and others as a line for each run of the last
 * axis. Stops at an error, which stays with the stream. */
void text_write(FILE *stream, const struct array *array, char separator);

#endif
