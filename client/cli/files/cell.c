#include "client/cli/files/cell.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "client/cli/files/number.h"

/* After a number, this many letters are a unit or a slip ("5 kg"); more are words ("2024 sales").
 */
#define MAX_UNIT_LETTERS 4

static bool is_missing(const char *cell) {
    static const char *const marks[] = {"na", "n/a", "n.a.", "<na>", "null", "none",    "nil",
                                        "-",  "--",  "?",    ".",    "\\n",  "missing", "#n/a"};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) {
        if (strcasecmp(cell, marks[i]) == 0)
            return true;
    }
    /* A spreadsheet's errors: #DIV/0!, #NAME? and so on. */
    return cell[0] == '#' && !strchr(cell, ' ') && strchr("!?", cell[strlen(cell) - 1]);
}

/* In UTF-8, the characters that start with 0xc2, 0xe2 or 0xef are signs, spaces, punctuation and
 * full-width forms. */
static bool starts_letter(unsigned char c) {
    return isalpha(c) || (c > 0xc2 && c != 0xe2 && c != 0xef);
}

/* ASCII's, or the full-width ones from U+FF10. */
static bool starts_digit(const unsigned char *c) {
    return isdigit(*c) || (c[0] == 0xef && c[1] == 0xbc && c[2] >= 0x90 && c[2] <= 0x99);
}

/* The bytes beyond ASCII are those of the two no-break spaces. */
static bool is_marked(const char *cell) {
    cell += *cell == '-' || *cell == '+';
    size_t length = strspn(cell, "0123456789,.'_\xc2\xa0\xe2\x80\xaf");
    return !cell[length] && strpbrk(cell, ",'_\xc2\xe2") && isdigit((unsigned char)cell[0]) &&
           isdigit((unsigned char)cell[length - 1]);
}

static bool is_flawed(const char *cell) {
    size_t letters = 0;
    size_t letters_before_digit = 0;
    bool has_digit = false;
    for (const unsigned char *c = (const unsigned char *)cell; *c; c++) {
        letters += starts_letter(*c);
        has_digit |= starts_digit(c);
        if (!has_digit)
            letters_before_digit = letters;
    }
    if (!has_digit || letters_before_digit == 0)
        return has_digit && letters <= MAX_UNIT_LETTERS;
    /* "x1" is a name, but "l2" and "x1.5" are likelier slips. */
    return letters == 1 && !strchr(cell, ' ') && strpbrk(cell, "OolI.");
}

const char *cell_truth(const char *cell) {
    return strcasecmp(cell, "true") == 0 ? "1" : strcasecmp(cell, "false") == 0 ? "0" : NULL;
}

enum cell_look cell_look(const char *cell) {
    if (!*cell)
        return CELL_EMPTY;
    if (number_form(cell) != FORM_NONE || cell_truth(cell))
        return CELL_NUMBER;
    if (is_marked(cell))
        return CELL_MARKED;
    if (is_missing(cell))
        return CELL_MISSING;
    return is_flawed(cell) ? CELL_FLAWED : CELL_WORDS;
}

bool cell_may_have_thousands_point(const char *cell) {
    cell += *cell == '-';
    const char *point = strchr(cell, '.');
    return point && point > cell && point - cell <= 3 && *cell != '0' && strlen(point) == 4;
}

bool cell_may_be_year(const char *cell) {
    return strlen(cell) == 4 && strspn(cell, "0123456789") == 4 && strcmp(cell, "1900") >= 0 &&
           strcmp(cell, "2100") <= 0;
}

bool cell_labels_total(const char *cell) {
    static const char *const labels[] = {"total", "totals", "grand total", "subtotal", "sum"};
    size_t length = strcspn(cell, ":");
    for (size_t i = 0; i < sizeof labels / sizeof *labels; i++) {
        if (strlen(labels[i]) == length && strncasecmp(cell, labels[i], length) == 0)
            return true;
    }
    return false;
}

struct printable_name cell_excerpt(const char *cell) {
    return printable_name(cell, strlen(cell));
}
