#include "client/cli/files/separator.h"

#include <string.h>

#include "client/cli/files/cell.h"
#include "client/cli/files/number.h"

struct census row_census(const struct rows *rows) {
    struct census census = {0};
    for (size_t i = 0; i < rows->used; i++) {
        enum cell_look look = cell_look(rows_cell(rows, i));
        census.words += look == CELL_WORDS;
        census.doubtful += look == CELL_FLAWED || look == CELL_MISSING;
        census.numerals += look == CELL_NUMBER || look == CELL_MARKED;
    }
    return census;
}

/* A row earns a point for holding a number, another for holding nothing else, and another for being
 * as wide as the row before. A title with a year in it thus weighs less than a row of data. */
static unsigned row_score(const struct rows *rows, size_t count_before) {
    if (rows->separator == SEPARATOR_NONE)
        return number_form(rows_cell(rows, 0)) == FORM_NONE ? 0 : 3;
    if (rows->count < 2)
        return 0;
    struct census census = row_census(rows);
    bool all_numbers = census.numerals && !census.words && !census.doubtful;
    return (census.numerals > 0) + all_numbers + (rows->count == count_before);
}

char separator_guess(struct place start) {
    /* The first wins a tie: cells between tabs or semicolons may hold commas, and any may hold
     * spaces. */
    static const char candidates[] = {SEPARATOR_NONE, '\t', ';', '|', ',', SEPARATOR_BLANKS};
    char best = SEPARATOR_NONE;
    unsigned best_score = 0;
    for (size_t i = 0; i < sizeof candidates; i++) {
        struct rows rows;
        unsigned score = 0;
        size_t count = 0;
        rows_open(&rows, start, candidates[i]);
        for (unsigned n = 0; n < TABLE_SAMPLE_ROWS && rows_next(&rows); n++) {
            score += row_score(&rows, count);
            count = rows.count;
        }
        rows_close(&rows);
        /* A header with no rows below it earns nothing, but has its separator all the same. */
        bool splits_header = !best && !best_score && count > 1 && candidates[i] != SEPARATOR_BLANKS;
        if (score > best_score || splits_header) {
            best = candidates[i];
            best_score = score;
        }
    }
    return best;
}

/* Whether the line at `text` reads as one number in which `mark` separates thousands or, if it is
 * a comma, starts the fraction. Sets *padded if a part after a mark starts with a needless 0. */
static bool is_one_number(const char *text, char mark, bool *padded) {
    static const char digits[] = "0123456789";
    text += strspn(text, " ");
    text += *text == '-' || *text == '+';
    size_t first = strspn(text, digits);
    bool grouped = first >= 1 && first <= 3 && *text != '0';
    const char *at = text + first;
    /* As in 1.234,5. */
    while (grouped && *at == '.' && strspn(at + 1, digits) == 3)
        at += 4;
    size_t marks = 0;
    for (; *at == mark && strspn(at + 1, digits); marks++) {
        size_t length = strspn(at + 1, digits);
        *padded |= length > 1 && at[1] == '0';
        grouped &= length == 3;
        at += length + 1;
    }
    bool decimal = mark == ',' && first && marks == 1;
    if (grouped && *at == '.')
        at += 1 + strspn(at + 1, digits);
    at += strspn(at, " ");
    return marks && (grouped || decimal) && strchr("\r\n", *at);
}

bool separator_check(const struct table *table, struct error *note, struct error *error) {
    char mark = table->separator;
    if (mark != ',' && mark != SEPARATOR_BLANKS)
        return true;
    struct rows rows;
    bool all = true;
    bool padded = false;
    struct place first = {0};
    rows_open(&rows, table->data, mark);
    while (all && rows_next(&rows)) {
        if (!first.text)
            first = rows.start;
        all = is_one_number(rows.start.text, mark, &padded);
    }
    rows_close(&rows);
    if (!all || !first.text)
        return true;
    struct printable_name shown = printable_name(first.text, strcspn(first.text, "\r\n"));
    const char *marks =
        mark == ',' ? "a decimal comma or thousands separators" : "thousands separators";
    /* One name above two columns, or a column of 05 and 000, is hardly a table. */
    if (padded || (mark == ',' && table->has_title))
        return FAIL(error, VKM_BAD_ARGUMENT,
                    "line %zu: '%s' could be %zu columns, or one number with %s; write numbers "
                    "as 1234.5, or give --separator '%c'",
                    first.line, shown.text, table->width, marks, mark);
    error_set(note, VKM_OK,
              "line %zu: '%s' is read as %zu columns, not as one number with %s; "
              "--separator '%c' confirms it",
              first.line, shown.text, table->width, marks, mark);
    return true;
}
