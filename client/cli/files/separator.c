#include "client/cli/files/separator.h"

#include <string.h>

#include "client/cli/files/cell.h"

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
static unsigned row_score(const struct rows *rows, struct census census, size_t count_before) {
    if (rows->separator == SEPARATOR_NONE)
        return cell_look(rows_cell(rows, 0)) == CELL_NUMBER ? 3 : 0;
    if (rows->count < 2)
        return 0;
    bool all_numbers = census.numerals && !census.words && !census.doubtful;
    return (census.numerals > 0) + all_numbers + (rows->count == count_before);
}

/* How the first rows look under one separator. */
struct fit {
    char separator;
    unsigned score;
    bool has_header; /* several words, right above a row as wide that has a number */
};

static struct fit measure_fit(struct place start, char separator) {
    struct fit fit = {.separator = separator};
    struct rows rows;
    size_t count = 0;
    bool below_words = false;
    bool met_number = false;
    rows_open(&rows, start, separator);
    for (unsigned n = 0; n < TABLE_SAMPLE_ROWS && rows_next_data(&rows); n++) {
        struct census census = row_census(&rows);
        fit.score += row_score(&rows, census, count);
        fit.has_header |= below_words && census.numerals && rows.count == count;
        met_number |= census.numerals && rows.count == count;
        below_words = !met_number && census.words > 1 && !census.numerals;
        count = rows.count;
    }
    rows_close(&rows);
    /* Between blanks, any title of a few words would pass for a header. */
    if (separator == SEPARATOR_BLANKS)
        fit.has_header = false;
    else if (!fit.score && count > 1)
        fit.score = 1; /* a header with no rows below it has its separator all the same */
    return fit;
}

char separator_guess(struct place start, const struct text_options *options, struct notes *notes) {
    /* The first wins a tie: cells between tabs or semicolons may hold commas, and any may hold
     * spaces. */
    static const char candidates[] = {SEPARATOR_NONE, '\t', ';', '|', ',', SEPARATOR_BLANKS};
    struct fit best = {0};
    struct fit headed = {0};
    for (size_t i = 0; i < sizeof candidates; i++) {
        struct fit fit = measure_fit(start, candidates[i]);
        if (fit.score > best.score)
            best = fit;
        if (fit.has_header && fit.score > headed.score)
            headed = fit;
    }
    /* A real table earns two of every row's three points; a block of titles earns far less. */
    if (headed.separator == best.separator || 2 * headed.score <= best.score)
        return best.separator;
    if (!options->column_name) {
        const char *name = headed.separator == '\t' ? "tab" : (char[]){headed.separator, '\0'};
        NOTE(notes, NOTE_SEPARATOR,
             "the rows could be split in two ways, and are split like the header; "
             "--separator '%s' confirms it",
             name);
    }
    return headed.separator;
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

bool separator_check(const struct table *table, struct notes *notes, struct error *error) {
    char mark = table->separator;
    if (mark != ',' && mark != SEPARATOR_BLANKS)
        return true;
    struct rows rows;
    bool all = true;
    bool padded = false;
    struct place first = {0};
    rows_open(&rows, table->data, mark);
    while (all && rows_next_data(&rows)) {
        if (!first.text)
            first = rows.start;
        all = is_one_number(rows.start.text, mark, &padded);
    }
    rows_close(&rows);
    if (!all || !first.text)
        return true;
    struct printable_name shown = place_excerpt(first);
    const char *marks =
        mark == ',' ? "a decimal comma or thousands separators" : "thousands separators";
    /* One name above two columns, or a column of 05 and 000, is hardly a table. */
    if (padded || (mark == ',' && table->has_title))
        return FAIL(error, VKM_BAD_ARGUMENT,
                    "line %zu: '%s' could be %zu columns, or one number with %s; write numbers "
                    "as 1234.5, or give --separator '%c'",
                    first.line, shown.text, table->width, marks, mark);
    NOTE(notes, NOTE_SEPARATOR,
         "line %zu: '%s' is read as %zu columns, not as one number with %s; "
         "--separator '%c' confirms it",
         first.line, shown.text, table->width, marks, mark);
    return true;
}
