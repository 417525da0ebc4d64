/* What the command line says of a text. */
#ifndef CLI_FILES_TEXT_OPTIONS_H
#define CLI_FILES_TEXT_OPTIONS_H

#include <stdint.h>

#include "client/cli/files/array.h"
#include "client/cli/files/number.h"
#include "client/cli/files/text/rows.h"

enum header { HEADER_AUTO, HEADER_PRESENT, HEADER_ABSENT };

/* All zeroes reads every column, and works the rest out from the text. */
struct text_options {
    vkm_dtype dtype;
    const char *column; /* a name, or a number from 1 */
    struct dialect dialect;
    char decimal;
    enum header header;
    uint64_t skip_lines;
    bool has_skip_lines;
    bool is_csv; /* by its name or --format */

    bool skip_missing;   /* the reader marks missing values in the array, for the caller to drop */
    bool can_skip;       /* the command would take --skip-missing, so a refusal may offer it */
    bool refuse_missing; /* NaN would mean something else, as in a mask */
};

/* Whether the column is asked for by a name that cannot be its number. */
static inline bool wants_name(const struct text_options *options) {
    return options->column && number_form(options->column) != FORM_INTEGER;
}

#endif
