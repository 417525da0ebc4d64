#include "client/cli/files/separator.h"

#include <ctype.h>
#include <string.h>

#include "client/cli/files/cell.h"
#include "client/cli/files/number.h"

/* A row earns a point for holding a number, another for holding no words, and another for being as
 * wide as the row before. A title with a year in it thus weighs less than a row of data. A line
 * that is one number with the user's decimal comma beats any way to split it. */
static unsigned row_score(const struct rows *rows, struct census census, bool is_even,
                          char decimal) {
    char plain[CELL_PLAIN_BYTES];
    const char *line = rows_cell(rows, 0);
    bool has_words = census.words || census.flawed;
    if (rows->dialect.separator != SEPARATOR_NONE)
        return rows->count < 2 ? 0 : (census.numbers ? 2 - has_words : 0) + is_even;
    if (has_words || strchr(line, ' '))
        return 0;
    return !strchr(line, ',') ? 3 : cell_number(line, decimal, plain) ? 3 + (decimal == ',') : 0;
}

/* How the first rows look under one separator. */
struct fit {
    char separator;
    unsigned score;
    bool has_header; /* several words, right above a row as wide that has a number */
    bool ends_well;  /* the last row is data like the one before, and no cell has a space */
    bool is_even;    /* all rows have a number, and the same count of several cells */
};

static struct fit measure_fit(struct place start, const struct text_options *options, char mark) {
    struct fit fit = {.separator = mark, .is_even = mark != options->decimal};
    struct rows rows;
    size_t count = 0;
    /* Between blanks, any title of a few words would pass for a header. */
    bool below_words = false, may_have_header = fit.is_even && mark != SEPARATOR_BLANKS;
    rows_open(&rows, start, (struct dialect){mark, options->dialect.comment});
    for (; rows_in_sample(&rows) && rows_next_data(&rows); count = rows.count) {
        struct census census = rows_census(&rows);
        bool is_data = census.numbers && (rows.count == count || !count);
        fit.score += row_score(&rows, census, rows.count == count, options->decimal);
        fit.is_even &= is_data && rows.count > 1;
        fit.ends_well = is_data && rows.count > 1 && !memchr(rows.text.bytes, ' ', rows.text.size);
        fit.has_header |= below_words && is_data;
        may_have_header &= !is_data || !count;
        below_words = may_have_header && census.words > 1 && !census.numbers;
    }
    rows_close(&rows);
    /* A header with no rows below it has its separator all the same. */
    fit.score += !fit.score && count > 1 && mark != SEPARATOR_BLANKS;
    return fit;
}

static const char *separator_name(const char *mark) {
    return *mark == '\t' ? "tab" : *mark == SEPARATOR_BLANKS ? "space" : mark;
}

bool separator_find(struct place start, const struct text_options *options, char *separator,
                    struct error *error) {
    /* The first wins a tie: cells between tabs or semicolons may hold commas, and any may hold
     * spaces. A header doubles a score, which a block of titles does not reach. */
    struct fit best = measure_fit(start, options, SEPARATOR_NONE), rival = {0};
    for (const char *mark = "\t;|, "; *mark; mark++) {
        bool is_settled = best.separator == ',' ? options->is_csv : best.ends_well;
        if (*mark == SEPARATOR_BLANKS ? is_settled : !strchr(start.text, *mark))
            continue;
        struct fit fit = measure_fit(start, options, *mark);
        if (fit.score << fit.has_header <= best.score << best.has_header)
            continue;
        /* The loser is a second reading if it splits the rows as well, and no name decides. */
        bool is_close = *mark == SEPARATOR_BLANKS
                            ? best.is_even
                            : fit.has_header && !best.has_header && fit.score <= best.score + 1;
        rival = is_close && best.separator != SEPARATOR_NONE ? best : (struct fit){0};
        best = fit;
    }
    *separator = best.separator;
    /* A wrong separator shows itself, unless a column is picked by its number. */
    return !rival.separator || !options->column || number_form(options->column) != FORM_INTEGER ||
           BAD(error, "the rows could be split in two ways; give --separator '%s' or '%s'",
               separator_name((char[]){rival.separator, 0}),
               separator_name((char[]){*separator, 0}));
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
               first.line, place_excerpt(first).text, separator_name((char[]){mark, 0}),
               mark == ',' ? cell_decimals_option(decimals) : "--separator none");
}

bool separator_find_decimal(struct place data, struct dialect dialect, size_t column,
                            const struct text_options *options, char *decimal,
                            struct error *error) {
    /* Only a cell that other marks enclose shows that its own commas or spaces are within it. */
    bool is_bare = dialect.separator == SEPARATOR_NONE && !options->dialect.separator &&
                   !strchr(data.text, '"');
    if (is_bare || dialect.separator == SEPARATOR_BLANKS)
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
                          "line %zu, column %zu: the mark in '%s' could be for thousands; give %s",
                          rows.start.line, i + 1, cell, cell_decimals_option(decimals));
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
