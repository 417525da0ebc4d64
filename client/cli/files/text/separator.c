#include "client/cli/files/text/separator.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "client/cli/files/text/cell.h"

/* How well one separator fits the first rows. */
struct fit {
    size_t rows;     /* the rows in which the separator sets a value apart */
    size_t plain;    /* those of them that hold nothing but values */
    size_t spaced;   /* those of them that have a space within a cell */
    size_t width;    /* the cells of the last row that has several */
    bool is_ragged;  /* A row with a value is not as wide as the one before. */
    bool has_header; /* The first row with a value is below as many cells of words. */
    bool has_name;   /* A row of several cells has the name of the wanted column. */
};

/* True if the line is one value, with no tab, space or comma that could divide it. */
static bool is_one_value(const struct rows *rows, char decimal) {
    char plain[CELL_PLAIN_BYTES];
    const char *line = rows->start.text, *cell = rows_cell(rows, 0);
    if (line[strcspn(line, "\t\r\n")] == '\t')
        return false;
    if (*line == '"' || !strpbrk(cell, ", "))
        return cell_is_value(cell);
    return !strchr(cell, ' ') && cell_number(cell, decimal, plain);
}

static struct fit measure_fit(struct position start, const struct text_options *options,
                              char mark) {
    struct fit fit = {0};
    struct rows rows;
    rows_open(&rows, start, (struct dialect){mark, options->dialect.comment});
    while (rows_in_sample(&rows) && rows_next_data(&rows)) {
        if (mark == SEPARATOR_NONE)
            fit.rows += is_one_value(&rows, options->decimal);
        if (rows.count < 2)
            continue;
        size_t column = 0, others = rows_count_cells(&rows).others;
        fit.has_name |= wants_name(options) && rows_find(&rows, options->column, &column);
        if (others < rows.count) {
            fit.has_header |= !fit.rows && rows.count == fit.width;
            fit.is_ragged |= fit.rows && rows.count != fit.width;
            fit.rows++;
            fit.plain += !others;
            fit.spaced += memchr(rows.text.bytes, ' ', rows.text.size) != NULL;
        }
        fit.width = rows.count;
    }
    rows_close(&rows);
    return fit;
}

static const char *separator_name(char mark) {
    return mark == '\t' ? "tab" : mark == ',' ? "," : "space";
}

bool separator_find(struct position start, const struct text_options *options, char *separator,
                    struct error *error) {
    /* The last mark that fits wins, since cells between tabs or semicolons may hold commas, and any
     * cell may hold spaces. */
    static const char marks[] = {SEPARATOR_BLANKS, ',', '|', ';', '\t', SEPARATOR_NONE};
    struct fit fits[sizeof marks];
    size_t most = 0, best = 0, named = 0;
    for (size_t i = 0; i < sizeof marks; i++) {
        fits[i] = measure_fit(start, options, marks[i]);
        most = MAX(most, fits[i].rows);
        named = fits[i].has_name ? i : named;
        /* A mark fits with over half of the best count, since titles inflate blanks and commas. */
        best = (most ? 2 * fits[i].rows > most : fits[i].width) ? i : best;
    }
    best = named ? named : best;
    const struct fit *fit = &fits[best], *blanks = &fits[0];
    char mark = (char)(best || most ? marks[best] : SEPARATOR_NONE);
    /* Blanks also split "pen 1,5", and the "1 2<tab>3 4" that paste writes. */
    bool blanks_fit_too = !named && fit->rows && fit->spaced == fit->rows;
    if (mark == ',')
        blanks_fit_too &= !options->is_csv && !fit->has_header && blanks->rows >= fit->rows;
    else
        blanks_fit_too &= mark == '\t' && blanks->plain >= fit->rows;
    if (blanks_fit_too && mark != options->decimal && (options->column || fit->plain))
        return BAD(error, "the rows could be split in two ways; give --separator '%s' or 'space'",
                   separator_name(mark));
    bool is_aligned_by_tabs = mark == '\t' && fit->is_ragged && !blanks->is_ragged;
    *separator = (char)(blanks_fit_too || is_aligned_by_tabs ? SEPARATOR_BLANKS : mark);
    return true;
}

bool separator_check(struct position data, struct dialect dialect, bool has_title,
                     const struct text_options *options, struct error *error) {
    char mark = dialect.separator;
    unsigned decimals = options->decimal ? cell_decimal_flag(options->decimal) : DECIMAL_EITHER;
    if (mark != ',' && mark != SEPARATOR_BLANKS)
        return true;
    /* Blanks, and the commas of a .csv, divide columns unless something speaks against it: one name
     * above two columns, or a column of 05 and 000. */
    bool is_ambiguous = has_title || (mark == ',' ? !options->is_csv : options->decimal != 0);
    struct rows rows;
    rows_open(&rows, data, (struct dialect){SEPARATOR_NONE, dialect.comment});
    while (decimals && rows_next_data(&rows)) {
        const char *line = rows_cell(&rows, 0), *at = strchr(line, mark);
        decimals &= at ? cell_decimals(line) : 0;
        for (; at; at = strchr(at + 1, mark))
            is_ambiguous |= at[1] == '0' && isdigit((unsigned char)at[2]);
    }
    rows_close(&rows);
    return !decimals || !is_ambiguous || rows.failed ||
           BAD(error,
               "line %zu: '%s' could be several columns or one number; give --separator '%s' for "
               "columns, or %s for a number",
               data.line, position_excerpt(data).text, separator_name(mark),
               mark == ',' ? cell_decimals_option(decimals) : "--separator none");
}

char separator_find_decimal(struct position data, struct dialect dialect, size_t column) {
    /* Spreadsheets write semicolons where the decimal mark is a comma. Elsewhere it is a point
     * unless some cell holds a comma. */
    if (dialect.separator != ';' && !strchr(data.text, dialect.separator == ',' ? '"' : ','))
        return '.';
    unsigned shown = 0, shown_beside = 0, ambiguous = 0;
    struct rows rows;
    rows_open(&rows, data, dialect);
    while (!shown && rows_next_data(&rows)) {
        for (size_t i = 0; i < rows.used && !shown; i++) {
            const char *cell = rows_cell(&rows, i), *mark = strpbrk(cell, ".,");
            unsigned decimals = mark ? cell_decimals(cell) : 0;
            if (column && i + 1 != column)
                shown_beside |= decimals == DECIMAL_EITHER ? 0 : decimals;
            else if (decimals == DECIMAL_EITHER)
                ambiguous |= cell_decimal_flag(*mark);
            else
                shown = decimals;
        }
    }
    rows_close(&rows);
    if (!shown_beside && dialect.separator != ';')
        shown_beside = DECIMAL_POINT;
    /* Other columns can confirm that a mark starts a fraction, but not that it groups thousands. */
    if (!shown && ambiguous == shown_beside)
        shown = ambiguous;
    return (char)(shown == DECIMAL_POINT ? '.' : shown == DECIMAL_COMMA ? ',' : 0);
}
