#include "client/cli/files/separator.h"

#include <ctype.h>
#include <string.h>

#include "client/cli/files/cell.h"

/* A row earns a point for holding a number, another for holding no words, and another for being as
 * wide as the row before. A title with a year in it thus weighs less than a row of data. A line
 * that is one number with the user's decimal mark beats any way to split it. */
static unsigned row_score(const struct rows *rows, struct census census, size_t count_before,
                          char decimal) {
    char plain[CELL_PLAIN_BYTES];
    const char *line = rows_cell(rows, 0);
    if (rows->dialect.separator != SEPARATOR_NONE)
        return rows->count < 2 ? 0
                               : (census.numbers ? 1 + !(census.words + census.flawed) : 0) +
                                     (rows->count == count_before);
    if (census.words || census.flawed || strchr(line, ' '))
        return 0;
    return !strchr(line, ',') ? 3 : cell_number(line, decimal, plain) ? 3 + (decimal == ',') : 0;
}

/* How the first rows look under one separator. */
struct fit {
    char separator;
    unsigned score;
    size_t count;    /* the last row's cells */
    bool is_even;    /* every row has that many, and a number among them */
    bool has_header; /* several words, right above a row as wide that has a number */
};

static struct fit measure_fit(struct place start, const struct text_options *options, char mark) {
    struct fit fit = {.separator = mark, .is_even = true};
    struct rows rows;
    bool below_words = false, met_number = false;
    rows_open(&rows, start, (struct dialect){mark, options->dialect.comment});
    while (rows_in_sample(&rows) && rows_next_data(&rows)) {
        struct census census = rows_census(&rows);
        bool is_data = census.numbers && rows.count == fit.count;
        fit.score += row_score(&rows, census, fit.count, options->decimal);
        fit.is_even &= is_data || (census.numbers && rows.seen == 1);
        /* Between blanks, any title of a few words would pass for a header. */
        fit.has_header |= below_words && is_data && mark != SEPARATOR_BLANKS;
        met_number |= is_data;
        below_words = !met_number && census.words > 1 && !census.numbers;
        fit.count = rows.count;
    }
    rows_close(&rows);
    /* A header with no rows below it has its separator all the same. */
    fit.score += !fit.score && fit.count > 1 && mark != SEPARATOR_BLANKS;
    return fit;
}

bool separator_find(struct place start, const struct text_options *options, char *separator,
                    struct error *error) {
    /* The first wins a tie: cells between tabs or semicolons may hold commas, and any may hold
     * spaces. */
    static const char marks[] = {'\t', ';', '|', ',', SEPARATOR_BLANKS, '\0'};
    struct fit best = measure_fit(start, options, SEPARATOR_NONE), headed = {0}, even = {0};
    for (const char *mark = marks; *mark; mark++) {
        if (!strchr(start.text, *mark))
            continue;
        struct fit fit = measure_fit(start, options, *mark);
        bool is_rival = *mark != SEPARATOR_BLANKS && *mark != options->decimal && fit.count > 1;
        best = fit.score > best.score ? fit : best;
        headed = fit.has_header && is_rival && fit.score > headed.score ? fit : headed;
        even = fit.is_even && is_rival && !even.separator ? fit : even;
        if (*mark == ',' && is_rival && options->is_csv && best.separator == ',')
            break;
    }
    /* A real table earns two of every row's three points; a block of titles earns far less. */
    *separator = (char)(2 * headed.score > best.score ? headed.separator : best.separator);
    /* Where every column is read, the wrong separator would leave a cell that is not a number. */
    return *separator != SEPARATOR_BLANKS || !options->column || !even.separator ||
           BAD(error,
               "the rows could be split in two ways; give --separator '%s' or --separator space",
               even.separator == '\t' ? "tab" : (char[]){even.separator, '\0'});
}

bool separator_check(struct place data, struct dialect dialect, bool has_title,
                     const struct text_options *options, struct error *error) {
    char mark = dialect.separator;
    unsigned decimals = mark == ',' || mark == SEPARATOR_BLANKS ? DECIMAL_EITHER : 0;
    /* Blanks, and the commas of a .csv, divide columns unless something speaks against it: one name
     * above two columns, or a column of 05 and 000. */
    bool has_doubt = has_title || (mark == ',' ? !options->is_csv : options->decimal != 0);
    struct place first = {0};
    struct rows rows;
    rows_open(&rows, data, (struct dialect){SEPARATOR_NONE, dialect.comment});
    while (decimals && rows_next_data(&rows)) {
        const char *line = rows_cell(&rows, 0), *at = strchr(line, mark);
        first = first.text ? first : rows.start;
        decimals &= at ? cell_decimals(line) : 0;
        for (; at; at = strchr(at + 1, mark))
            has_doubt |= at[1] == '0' && isdigit((unsigned char)at[2]);
    }
    rows_close(&rows);
    if (options->decimal)
        decimals &= options->decimal == '.' ? DECIMAL_POINT : DECIMAL_COMMA;
    return !decimals || !has_doubt || !first.text ||
           BAD(error,
               "line %zu: '%s' could be several columns or one number; give --separator '%s' for "
               "columns, or %s for a number",
               first.line, place_excerpt(first).text, mark == ',' ? "," : "space",
               mark == ',' ? cell_decimals_option(decimals) : "--separator none");
}

bool separator_find_decimal(struct place data, struct dialect dialect, size_t column,
                            const struct text_options *options, char *decimal,
                            struct error *error) {
    /* Only a cell that other marks enclose shows that its own commas or spaces are within it. */
    if (dialect.separator == SEPARATOR_BLANKS ||
        (dialect.separator == SEPARATOR_NONE && !options->dialect.separator))
        return true;
    unsigned shown = 0, shown_beside = 0, in_doubt = 0;
    bool may_have_commas = strchr(data.text, dialect.separator == ',' ? '"' : ',') != NULL;
    struct rows rows;
    rows_open(&rows, data, dialect);
    while ((may_have_commas || dialect.separator == ';') && !shown && rows_next_data(&rows)) {
        for (size_t i = 0; i < rows.used && !shown; i++) {
            const char *cell = rows_cell(&rows, i), *mark = strpbrk(cell, ".,");
            unsigned decimals = mark ? cell_decimals(cell) : 0;
            bool is_read = !column || i + 1 == column;
            if (decimals != DECIMAL_EITHER)
                *(is_read ? &shown : &shown_beside) |= decimals;
            else if (is_read && !in_doubt)
                error_set(error, VKM_BAD_ARGUMENT,
                          "line %zu, column %zu: the '%c' in '%s' could start a fraction or "
                          "separate thousands; give %s",
                          rows.start.line, i + 1, *mark, cell, cell_decimals_option(decimals));
            if (decimals == DECIMAL_EITHER && is_read)
                in_doubt |= *mark == '.' ? DECIMAL_POINT : DECIMAL_COMMA;
        }
    }
    rows_close(&rows);
    /* Other columns can confirm that a mark starts a fraction. A point does so unless it is between
     * semicolons, which spreadsheets write where the decimal mark is a comma. */
    if (!shown_beside && dialect.separator != ';')
        shown_beside = DECIMAL_POINT;
    *decimal = (shown ? shown : in_doubt) == DECIMAL_COMMA ? ',' : '.';
    return shown || !in_doubt || (in_doubt == shown_beside && in_doubt != DECIMAL_EITHER);
}
