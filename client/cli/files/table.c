#include "client/cli/files/table.h"

#include <string.h>
#include <strings.h>

#include "client/cli/files/cell.h"
#include "client/cli/files/number.h"
#include "client/cli/files/separator.h"

enum { HAS_NUMBER = 1, HAS_FRACTION = 2, HAS_NON_YEAR = 4 };

/* The search for the header, and for the first row of data. */
struct search {
    const struct text_options *options;
    struct table *table;
    struct rows rows;
    bool by_blanks;

    /* What the first rows that hold numbers look like. */
    size_t width;           /* 0 if there are none */
    unsigned char *columns; /* what each column has */
    bool has_words;

    bool has_title;
    struct place commented_header; /* a comment with a name for each column, as NumPy writes */
    size_t names;                  /* the header's cells */
    size_t matches;                /* those that have the wanted name */
};

static struct rows *go_to(struct search *search, struct place place) {
    rows_close(&search->rows);
    rows_open(&search->rows, place, search->table->dialect);
    return &search->rows;
}

static bool is_year(const char *cell) {
    char *end = NULL;
    long year = strtol(cell, &end, 10);
    return !*end && year >= 1800 && year <= 2100;
}

/* Describes the rows with numbers that have the commonest count of cells. */
static bool sample_body(struct search *search, struct error *error) {
    size_t counts[ROWS_SAMPLE], count = 0, most = 0;
    struct rows *rows = go_to(search, search->table->data);
    while (rows_in_sample(rows) && rows_next_data(rows)) {
        size_t votes = 0;
        counts[rows->seen - 1] = rows->count;
        for (size_t i = 0; i < rows->seen; i++)
            votes += counts[i] == rows->count;
        if (votes >= most && rows_census(rows).numbers)
            most = votes, count = rows->count;
    }
    if (rows->failed)
        return BAD(error, "%s", rows->error.message);
    if (!(search->columns = calloc(count + 1, 1)))
        return FAIL(error, VKM_NO_MEMORY, "no memory for %zu columns", count);
    for (go_to(search, search->table->data); rows_in_sample(rows) && rows_next_data(rows);) {
        struct census census = rows_census(rows);
        if (rows->count != count || !census.numbers)
            continue;
        search->width = rows->used > search->width ? rows->used : search->width;
        search->has_words = census.words || census.flawed;
        for (size_t i = 0; i < rows->used; i++) {
            const char *cell = rows_cell(rows, i);
            if (cell_look(cell) == CELL_NUMBER)
                search->columns[i] |= HAS_NUMBER | (strpbrk(cell, ".,") ? HAS_FRACTION : 0) |
                                      (is_year(cell) ? 0 : HAS_NON_YEAR);
        }
    }
    return true;
}

/* R's write.table quotes names and row labels, but no numbers, and leaves out the labels' name. */
static bool lacks_corner(const struct search *search) {
    const struct rows *rows = &search->rows;
    const char *label_end = *rows->next.text == '"' ? strchr(rows->next.text + 1, '"') : NULL;
    bool is_short = rows->count + 1 == search->width && rows->dialect.separator != ',';
    return is_short && *rows->start.text == '"' && label_end && label_end[1] &&
           (rows->count > 1 || label_end[2] != '"');
}

/* Counts the row's cells that have the wanted name, and sets *column to one. Letter case matters
 * only when it tells cells apart. What looks like a comment's mark may be part of a name. */
static size_t find_name(const struct search *search, size_t *column) {
    const struct rows *rows = &search->rows;
    const char *name = search->options->column;
    size_t matches = 0;
    for (int exact = 1; name && exact >= 0 && !matches; exact--) {
        for (size_t i = 0; i < rows->used; i++) {
            const char *wanted = rows->is_comment && !i ? name + strspn(name, "#% ") : name;
            if ((exact ? strcmp : strcasecmp)(rows_cell(rows, i), wanted) == 0)
                *column = i + 1 + lacks_corner(search), matches++;
        }
    }
    return matches;
}

static void take_header(struct search *search) {
    search->table->header = search->rows.start;
    search->table->data = search->rows.next;
    search->names = search->rows.used + lacks_corner(search);
    search->matches = find_name(search, &search->table->column);
}

/* Counts 2 for each word that heads numbers. One that ends with a number other than a year counts
 * 1, since "about 5" may be a value. */
static size_t weigh_names(const struct search *search) {
    size_t weight = 0;
    for (size_t i = 0; i < search->rows.used && i < search->width; i++) {
        const char *cell = rows_cell(&search->rows, i), *last = strrchr(cell, ' ');
        if (search->columns[i] && cell_look(cell) == CELL_WORDS)
            weight += last && cell_decimals(last + 1) && !is_year(last + 1) ? 1 : 2;
    }
    return weight;
}

static bool is_as_wide_as_data(const struct search *search, size_t cells) {
    return search->by_blanks ? cells == search->width : cells >= search->width;
}

/* Takes the row above the data that has the wanted name as the header. A title, a comment or a
 * row's label may have the name too, so the row that is most like a header wins. */
static void find_named_header(struct search *search) {
    struct rows *rows = go_to(search, search->table->data);
    for (size_t column = 0, best = 0; rows_in_sample(rows) && rows_next(rows);) {
        bool has_numbers = rows_census(rows).numbers;
        bool is_full = is_as_wide_as_data(search, rows->used + lacks_corner(search));
        bool has_name = find_name(search, &column);
        size_t rank = 8 * has_name + 4 * is_full + 2 * !has_numbers + !rows->is_comment;
        if (rank > best)
            best = rank, take_header(search);
        bool is_title = !search->has_words && cell_look(rows_cell(rows, 0)) == CELL_WORDS;
        if (has_numbers && is_full && !is_title && !rows->is_comment)
            return;
    }
}

/* Skips the titles, and takes a row of names as the header. A row that could be data is skipped
 * only if such a header follows it. */
static void find_header(struct search *search) {
    struct rows *rows = go_to(search, search->table->data);
    size_t width = search->width;
    bool only_titles = true, may_follow = width > 0;
    while (may_follow && rows_in_sample(rows) && rows_next_data(rows)) {
        bool has_numbers = rows_census(rows).numbers;
        bool fits = is_as_wide_as_data(search, rows->count);
        bool has_label = cell_look(rows_cell(rows, 0)) == CELL_WORDS;
        bool above_gap = strchr("\r\n", rows->next.text[strspn(rows->next.text, " \t,;|\"")]);
        bool is_names = fits && (rows->used > 1 || width == 1) && weigh_names(search) > 1;
        if (!has_numbers && (is_names || lacks_corner(search))) {
            if (search->options->header == HEADER_ABSENT)
                return;
            take_header(search);
            only_titles = false;
            /* Right below one word in a column of numbers, another is a value gone wrong. */
            may_follow = width == 1 ? above_gap : !search->has_words || search->names < width;
            continue;
        }
        may_follow = !fits || !rows->used || (has_label && !(has_numbers && search->has_words));
        /* A few names above more columns are a sign that numbers were split. */
        bool is_phrase = rows->used == 1 || (search->by_blanks && rows->used + 1 != width);
        only_titles &= has_label && !has_numbers &&
                       (above_gap || (fits ? search->columns[0] && rows->used < width : is_phrase));
        if (only_titles)
            search->has_title |= !fits, search->table->data = rows->next;
    }
}

/* Whether the row's numbers look like names: years, pandas' 0,1,2, or any beside an empty corner or
 * beside a word that heads numbers. */
static bool may_be_header(const struct search *search) {
    const struct rows *rows = &search->rows;
    bool counts = rows->used == search->width, years = true;
    unsigned below = 0;
    for (size_t i = 0; i < rows->used && i < search->width; i++) {
        const char *cell = rows_cell(rows, i);
        counts &= number_form(cell) == FORM_INTEGER && strtoull(cell, NULL, 10) == i;
        if (cell_look(cell) == CELL_NUMBER) {
            years &= is_year(cell) && strcmp(cell, rows_cell(rows, i + 1)) != 0;
            below |= search->columns[i];
        }
    }
    /* Between blanks, and as a pair between tabs, such integers are everyday data. */
    counts &= below & HAS_FRACTION || rows->dialect.separator == ',' ||
              (!search->by_blanks && search->width > 2);
    return search->width > 1 && below && rows->next.text[strspn(rows->next.text, " \t\r\n")] &&
           (counts || (years && below & HAS_NON_YEAR) || !*rows_cell(rows, 0) ||
            weigh_names(search));
}

static bool fail_title(struct place at, const char *other, const char *option,
                       struct error *error) {
    return BAD(error,
               "line %zu: '%s' could be a title or %s; give --skip-lines %zu to skip it, or %s",
               at.line, place_excerpt(at).text, other, at.line, option);
}

/* Decides whether the first row after the titles is a header, where find_header() could not. */
static bool settle_first_row(struct search *search, struct error *error) {
    const struct text_options *options = search->options;
    struct table *table = search->table;
    struct rows *rows = go_to(search, table->data);
    bool has_row = false;
    while ((has_row = rows_next(rows)) && rows->is_comment) {
        if (rows->used == search->width && !rows_census(rows).numbers)
            search->commented_header = rows->start;
    }
    if (!has_row)
        return true;
    size_t column = 0;
    bool is_doubtful = may_be_header(search) && !search->commented_header.text;
    bool is_named = is_doubtful && table->column > search->width && find_name(search, &column);
    if (!table->header.text && (options->header ? options->header == HEADER_PRESENT : is_named)) {
        if (search->commented_header.text && !may_be_header(search))
            return fail_title(search->commented_header, "the header", "no --header", error);
        is_doubtful = true, take_header(search);
    }
    char option[sizeof "--skip-lines 18446744073709551615"];
    snprintf(option, sizeof option, "--skip-lines %zu", table->header.line - 1);
    if (table->header.text)
        return !is_doubtful || search->names >= search->width || options->has_skip_lines ||
               fail_title(table->header, "the header", option, error);
    table->may_have_header = !options->header && is_as_wide_as_data(search, rows->used);
    struct census census = rows_census(rows);
    if (options->header || (table->column ? !cell_is_value(rows_cell(rows, table->column - 1))
                                          : census.words + census.flawed))
        return true;
    if (census.words && rows->used == 1 && rows->count > 1)
        return fail_title(rows->start, "a row with missing values", "--no-header", error);
    return !is_doubtful ||
           BAD(error, "line %zu: '%s' could be a header or data; give --header or --no-header",
               rows->start.line, place_excerpt(rows->start).text);
}

static bool fail_name(const struct search *search, struct error *error) {
    struct printable_name name = cell_excerpt(search->options->column);
    struct place header = search->table->header.text ? search->table->header : search->table->data;
    char names[sizeof error->message / 2];
    printable_copy(names, sizeof names, header.text, strcspn(header.text, "\r\n"));
    if (search->matches)
        return BAD(error, "line %zu: %zu columns are named '%s'; pick one by its number",
                   header.line, search->matches, name.text);
    return BAD(error, "no column is named '%s'; line %zu has '%s'; %s", name.text, header.line,
               names,
               strstr(names, "\\x") ? "if that is not UTF-8, give --encoding"
                                    : "if the header is further down, give --skip-lines");
}

/* The header or the first row sets the width. Empty cells at its end count if a row fills them. */
static bool measure_width(struct search *search, struct error *error) {
    struct table *table = search->table;
    struct rows *rows = go_to(search, table->header.text ? table->header : table->data);
    if (!(table->header.text ? rows_next(rows) : rows_next_data(rows)))
        return true;
    bool shift = table->header.text && lacks_corner(search);
    if (table->header.text && !table->column && (shift || !*rows_cell(rows, 0)))
        return BAD(error,
                   "line %zu: column 1 has no name, so it may hold row labels; pick a column with "
                   "--column, or read them all with --skip-lines %zu",
                   rows->start.line, rows->next.line - 1);
    size_t most = rows->count + shift;
    table->width = rows->used ? rows->used + shift : 1;
    table->width_line = rows->start.line;
    while (table->width < most && rows_next_data(rows))
        table->width = rows->used > table->width && rows->used <= most ? rows->used : table->width;
    return table->column <= most || BAD(error, "there is no column %zu: line %zu has %zu",
                                        table->column, table->width_line, table->width);
}

static bool find_layout(struct search *search, struct error *error) {
    const struct text_options *options = search->options;
    struct table *table = search->table;
    bool is_named = options->column && number_form(options->column) != FORM_INTEGER;
    if (options->column && !is_named)
        number_parse(options->column, VKM_U64, &table->column);
    if (is_named)
        find_named_header(search);
    else if (!options->has_skip_lines || options->header != HEADER_PRESENT)
        find_header(search);
    if (!is_named && !settle_first_row(search, error))
        return false;
    if (search->matches > 1 || (options->column && !table->column))
        return fail_name(search, error);
    return (table->header.text || options->dialect.separator || search->commented_header.text ||
            separator_check(table->data, table->dialect, search->has_title, options, error)) &&
           measure_width(search, error);
}

bool table_find(struct place start, const struct text_options *options, struct table *table,
                struct error *error) {
    *table = (struct table){.dialect = options->dialect, .data = start};
    char *separator = &table->dialect.separator;
    /* Excel takes the separator from a first line such as "sep=;". */
    if (strncasecmp(start.text, "sep=", 4) == 0 && start.text[4] &&
        strchr(",;|\t", start.text[4])) {
        *separator = (char)(*separator ? *separator : start.text[4]);
        place_skip_line(&table->data);
    }
    if (!*separator && !separator_find(start, options, separator, error))
        return false;
    struct search search = {
        .options = options, .table = table, .by_blanks = *separator == SEPARATOR_BLANKS};
    bool good = sample_body(&search, error) && find_layout(&search, error);
    rows_close(&search.rows);
    free(search.columns);
    return good;
}
