/* The options for reading a text file. */
#pragma once

#include <stdint.h>

#include "client/cli/files/array.h"
#include "client/cli/files/number.h"
#include "client/cli/files/text/rows.h"

enum header { HEADER_AUTO, HEADER_PRESENT, HEADER_ABSENT };

/* With all zeroes, the reader takes every column and infers the rest from the text. */
struct text_options {
    vkm_dtype dtype;
    const char *column; /* a name, or a number from 1 */
    struct dialect dialect;
    char decimal;
    enum header header;
    uint64_t skip_lines;
    bool has_skip_lines;
    bool is_csv; /* True if the file's name or --format says CSV. */

    bool skip_missing;   /* The reader marks missing values, for the caller to drop. */
    bool can_skip;       /* The command allows --skip-missing, so an error may suggest it. */
    bool refuse_missing; /* NaN would mean something else, as in a mask. */
    bool allow_words;    /* A column that is not all numbers is read as words, as keys may be. */
};

/* True if --column is a name, and cannot be a column's number. */
static inline bool wants_name(const struct text_options *options) {
    return options->column && number_form(options->column) != FORM_INTEGER;
}
