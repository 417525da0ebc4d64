/* What a cell of a table looks like. */
#ifndef CLI_FILES_CELL_H
#define CLI_FILES_CELL_H

#include <stdbool.h>

#include "proto/printable.h"

enum cell_look {
    CELL_EMPTY,
    CELL_WORDS,   /* could be a title or a column's name */
    CELL_MISSING, /* a mark for a missing value, such as N/A */
    CELL_FLAWED,  /* a number with a typo, a unit or a currency, or a date */
    CELL_MARKED,  /* digits with a decimal comma or thousands separators */
    CELL_NUMBER   /* or true or false */
};

enum cell_look cell_look(const char *cell);

/* "1" for true and "0" for false, in either letter case; NULL for anything else. */
const char *cell_truth(const char *cell);

/* Whether a number has the form of 12.000. */
bool cell_may_have_thousands_point(const char *cell);
bool cell_may_be_year(const char *cell);
/* Whether the cell says "Total" or the like. */
bool cell_labels_total(const char *cell);

/* A cell cut to a length that suits a message. */
struct printable_name cell_excerpt(const char *cell);

#endif
