/* Classifies the text in one cell of a table, and extracts its number. */
#pragma once

#include <stdbool.h>

#include "proto/printable.h"

enum cell_kind {
    CELL_MISSING,   /* empty, or a mark such as NA */
    CELL_WORDS,     /* could be a title or a column's name */
    CELL_MALFORMED, /* a number with a typo or a unit, a date, or a spreadsheet's error */
    CELL_NUMBER     /* with either decimal mark; or true or false */
};

enum cell_kind cell_kind(const char *cell);

/* True if the cell is a number or a missing value. */
static inline bool cell_is_value(const char *cell) {
    enum cell_kind look = cell_kind(cell);
    return look == CELL_NUMBER || look == CELL_MISSING;
}

/* cell_number() returns the cell in the form that number_parse() takes, which is the cell itself or
 * a copy in `plain`, or NULL if it is not a number. If `decimal` is '.' or ',', the cell may have
 * thousands separators. If it is 0, the cell may not, and the decimal mark is a point. */
#define CELL_PLAIN_BYTES 128
const char *cell_number(const char *cell, char decimal, char plain[CELL_PLAIN_BYTES]);

/* cell_decimals() returns the decimal marks with which the cell is a number: both for 1,234 and
 * 12. */
enum { DECIMAL_POINT = 1, DECIMAL_COMMA = 2, DECIMAL_EITHER = 3 };
unsigned cell_decimals(const char *cell);
static inline unsigned cell_decimal_flag(char mark) {
    return mark == '.' ? DECIMAL_POINT : DECIMAL_COMMA;
}
/* cell_decimals_option() returns the --decimal flag, or the choice of two, for those marks. */
const char *cell_decimals_option(unsigned decimals);

/* cell_boolean() returns "1" for true and "0" for false, in either letter case, and otherwise
 * NULL. */
const char *cell_boolean(const char *cell);

/* True if an excerpt has an escaped byte beyond ASCII, such as \xf6. */
bool excerpt_is_not_utf8(const char *excerpt);
