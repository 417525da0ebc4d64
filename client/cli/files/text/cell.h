/* What a cell of a table holds. */
#ifndef CLI_FILES_TEXT_CELL_H
#define CLI_FILES_TEXT_CELL_H

#include <stdbool.h>

#include "proto/printable.h"

enum cell_kind {
    CELL_MISSING,   /* empty, or a mark such as NA */
    CELL_WORDS,     /* could be a title or a column's name */
    CELL_MALFORMED, /* a number with a typo, a unit or a currency, a date, or a spreadsheet's error
                     */
    CELL_NUMBER     /* with either decimal mark; or true or false */
};

enum cell_kind cell_kind(const char *cell);

/* Whether the cell is a number or a missing one. */
static inline bool cell_is_value(const char *cell) {
    enum cell_kind look = cell_kind(cell);
    return look == CELL_NUMBER || look == CELL_MISSING;
}

/* The cell as number_parse() takes it, which is the cell itself or a copy in `plain`; NULL if it is
 * not a number. With a `decimal` mark of '.' or ',', the cell may have thousands separators. With
 * 0 it may not, and the mark is a point. */
#define CELL_PLAIN_BYTES 128
const char *cell_number(const char *cell, char decimal, char plain[CELL_PLAIN_BYTES]);

/* The decimal marks with which the cell is a number. 1,234 and 12 have both. */
enum { DECIMAL_POINT = 1, DECIMAL_COMMA = 2, DECIMAL_EITHER = 3 };
unsigned cell_decimals(const char *cell);
static inline unsigned cell_decimal_flag(char mark) {
    return mark == '.' ? DECIMAL_POINT : DECIMAL_COMMA;
}
/* The option, or the choice of two, that gives those marks. */
const char *cell_decimals_option(unsigned decimals);

/* "1" for true and "0" for false, in either letter case; NULL for anything else. */
const char *cell_boolean(const char *cell);

/* A cell cut to a length that suits a message. */
struct printable_name cell_excerpt(const char *cell);
/* Whether it shows an escaped byte beyond ASCII, such as \xf6. */
bool excerpt_is_not_utf8(const char *excerpt);

#endif
