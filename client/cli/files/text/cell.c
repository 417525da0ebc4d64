#include "client/cli/files/text/cell.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#include "client/cli/files/number.h"
#include "proto/containers.h"
#include "proto/names.h"

#define DIGITS "0123456789"

/* group_mark() returns the length of the thousands separator at `text`, or 0. The marks beyond
 * ASCII are two no-break spaces and the typographic apostrophe. */
static size_t group_mark(const char *text, char decimal) {
    static const char *const marks[] = {",", ".", " ", "'", "\u00a0", "\u202f", "\u2019"};
    for (size_t i = 0; *text != decimal && i < COUNT(marks); i++) {
        if (strncmp(text, marks[i], strlen(marks[i])) == 0)
            return strlen(marks[i]);
    }
    return 0;
}

const char *cell_number(const char *cell, char decimal, char plain[CELL_PLAIN_BYTES]) {
    if (number_form(cell) != FORM_NONE && (decimal != ',' || !strchr(cell, '.')))
        return cell;
    if (!decimal || strlen(cell) >= CELL_PLAIN_BYTES)
        return NULL;
    /* One to three digits may be followed by groups of three, all after the same mark. */
    const char *first = cell + strcspn(cell, DIGITS ",.");
    const char *mark = first + strspn(first, DIGITS), *at = mark;
    size_t length =
        mark > first && mark <= first + 3 && *first != '0' ? group_mark(at, decimal) : 0;
    char *end = mempcpy(plain, cell, (size_t)(at - cell));
    for (; length && !strncmp(at, mark, length) && strspn(at + length, DIGITS) == 3;
         at += length + 3)
        end = mempcpy(end, at + length, 3);
    memcpy(end, at, strlen(at) + 1);
    if (*at == decimal)
        *end = '.';
    bool is_stray = *at == ',' ? !isdigit((unsigned char)at[1]) : *at == '.' && decimal != '.';
    return !is_stray && number_form(plain) != FORM_NONE ? plain : NULL;
}

unsigned cell_decimals(const char *cell) {
    char plain[CELL_PLAIN_BYTES];
    return (cell_number(cell, '.', plain) ? DECIMAL_POINT : 0) |
           (cell_number(cell, ',', plain) ? DECIMAL_COMMA : 0);
}

const char *cell_decimals_option(unsigned decimals) {
    static const char *const options[] = {"--decimal '.'", "--decimal ','", "--decimal '.' or ','"};
    return options[decimals - 1];
}

const char *cell_boolean(const char *cell) {
    return strcasecmp(cell, "true") == 0 ? "1" : strcasecmp(cell, "false") == 0 ? "0" : NULL;
}

/* True if the cell marks a missing value. "Na" does not, since it is sodium, nor does a dash, which
 * accountants write for zero. */
static bool is_missing(const char *cell) {
    static const char *const marks[] = {"",     "na",   "n/a", "n.a.", "<na>", "#n/a",
                                        "null", "none", "\\n", "?",    ".",    NULL};
    return names_find_any_case(marks, cell) >= 0 && strcmp(cell, "Na") != 0;
}

/* In UTF-8, the characters that start with 0xc2, 0xe2 or 0xef are signs, spaces, punctuation and
 * full-width forms. */
static bool starts_letter(unsigned char c) {
    return isalpha(c) || (c > 0xc2 && c != 0xe2 && c != 0xef);
}

/* True if the cell could be a name, which has a letter before any digit. "l2" and "O.5" are more
 * likely mistyped numbers, and "#DIV/0!" is a spreadsheet's error. */
static bool is_name(const char *cell) {
    const char *letter = cell, *digit = cell + strcspn(cell, DIGITS);
    while (letter < digit && !starts_letter((unsigned char)*letter))
        letter++;
    if (letter == digit)
        return !*digit && *cell != '-' && isascii(*cell);
    bool is_typo = strchr("OolI", *cell) && cell_decimals(cell + 1);
    return !is_typo && !(*cell == '#' && strchr("!?", cell[strlen(cell) - 1]));
}

enum cell_kind cell_kind(const char *cell) {
    if (number_form(cell) != FORM_NONE || cell_boolean(cell) || cell_decimals(cell))
        return CELL_NUMBER;
    return is_missing(cell) ? CELL_MISSING : is_name(cell) ? CELL_WORDS : CELL_MALFORMED;
}

bool excerpt_is_not_utf8(const char *excerpt) {
    return fnmatch("*\\\\x[89a-f]*", excerpt, 0) == 0;
}
