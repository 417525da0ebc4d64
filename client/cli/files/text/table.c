#include "client/cli/files/text/table.h"

#include <string.h>

#include "client/cli/files/text/cell.h"
#include "client/cli/files/text/separator.h"

/* The state of the search for the header and the first row of data. */
struct search {
    const struct text_options *options;
    struct table *table;
    struct rows rows;
    bool by_blanks;

    /* These four describe the first rows of data. */
    size_t width;            /* 0 if there are none */
    struct block is_numeric; /* a byte for each column: 1 if it has a number */
    bool has_labels;         /* True if the rows hold more than numbers. */
    bool has_fractions;

    size_t names;   /* the number of the header's cells */
    size_t matches; /* the number of those that have the wanted name */
};

/* What a row is. A row of a kind that ends in OR_TITLE is a title if a header follows it. */
enum row_kind { ROW_TITLE, ROW_HEADER_OR_TITLE, ROW_HEADER, ROW_DATA_OR_TITLE, ROW_DATA };

static struct rows *go_to(struct search *search, struct position position) {
    rows_close(&search->rows);
    rows_open(&search->rows, position, search->table->dialect);
    return &search->rows;
}

static bool is_year(const char *cell) {
    char *end = NULL;
    long year = strtol(cell, &end, 10);
    return !*end && year >= 1800 && year <= 2100;
}

/* sample_data() describes the data, which is the largest block of equally wide rows with
 * numbers. */
static bool sample_data(struct search *search, struct error *error) {
    struct rows *rows = go_to(search, search->table->data);
    size_t above = 0, cells = 0, most_cells = 0, width = 0;
    for (; rows_in_sample(rows) && rows_next_data(rows); above = rows->count) {
        struct cell_counts counts = rows_count_cells(rows);
        if (rows->count != above)
            cells = width = 0;
        cells += rows->count;
        if (counts.numbers && rows->used > width)
            width = rows->used;
        if (counts.numbers && cells >= most_cells) {
            most_cells = cells;
            search->width = width;
            search->has_labels = counts.others;
        }
        for (size_t i = 0; i < rows->used; i++) {
            if (i == search->is_numeric.size && !block_append(&search->is_numeric, "", 1, error))
                return false;
            if (cell_kind(rows_cell(rows, i)) == CELL_NUMBER) {
                search->is_numeric.bytes[i] = 1;
                search->has_fractions |= strpbrk(rows_cell(rows, i), ".,") != NULL;
            }
        }
    }
    return !rows->failed || BAD(error, "%s", rows->error.message);
}

static bool is_as_wide_as_data(const struct search *search, size_t cells) {
    return search->by_blanks ? cells == search->width : cells >= search->width;
}

/* weigh_names() scores the row as a header: 2 for each word above a column of numbers. A word that
 * ends with a number other than a year scores 1, since "EUR 100" may be a value. */
static size_t weigh_names(const struct search *search) {
    size_t weight = 0;
    for (size_t i = 0; i < search->width; i++) {
        const char *cell = rows_cell(&search->rows, i), *last = strrchr(cell, ' ');
        if (search->is_numeric.bytes[i] && cell_kind(cell) == CELL_WORDS)
            weight += last && cell_decimals(last + 1) && !is_year(last + 1) ? 1 : 2;
    }
    return weight;
}

/* kind_by_contents() takes a row for the header if it has no numbers, and has words above the
 * numbers. */
static enum row_kind kind_by_contents(const struct search *search) {
    const struct rows *rows = &search->rows;
    bool has_numbers = rows_count_cells(rows).numbers,
         fits = is_as_wide_as_data(search, rows->count);
    bool is_alone = rows->used == 1 && search->width > 1;
    bool is_above_gap = strchr("\r\n", rows->next.text[strspn(rows->next.text, " \t,;|\"")]);
    if (rows->is_comment || !rows->used)
        return ROW_DATA_OR_TITLE;
    if (fits && !has_numbers && !is_alone && weigh_names(search) > 1) {
        /* A later row of words may be the real header, unless it could be a label and a bad
         * value. */
        bool may_be_title = search->width == 1 ? is_above_gap : !search->has_labels;
        return may_be_title || rows->used < search->width ? ROW_HEADER_OR_TITLE : ROW_HEADER;
    }
    if (cell_kind(rows_cell(rows, 0)) != CELL_WORDS || (has_numbers && search->has_labels))
        return fits ? ROW_DATA : ROW_DATA_OR_TITLE;
    /* "pen," may lack its value, and names above more columns are a sign of split numbers. */
    bool is_phrase = is_alone ? !strchr(rows_cell(rows, 0), ',')
                              : search->by_blanks && rows->used + 1 != search->width;
    bool is_title = fits ? is_alone && search->is_numeric.bytes[0] : is_phrase || is_above_gap;
    return is_title && !has_numbers ? ROW_TITLE : ROW_DATA_OR_TITLE;
}

/* kind_by_name() takes the row with the wanted name for the header, even below a short row of
 * numbers. */
static enum row_kind kind_by_name(const struct search *search) {
    const struct rows *rows = &search->rows;
    size_t column = 0;
    bool is_full = !rows->is_comment && is_as_wide_as_data(search, rows->used);
    if (rows_find(rows, search->options->column, &column))
        return is_full ? ROW_HEADER : ROW_HEADER_OR_TITLE;
    bool is_data =
        is_full && rows_count_cells(rows).numbers && kind_by_contents(search) == ROW_DATA;
    return is_data ? ROW_DATA : ROW_DATA_OR_TITLE;
}

static void take_header(struct search *search) {
    search->table->header = search->rows.start;
    search->table->data = search->rows.next;
    search->names = search->rows.used;
    search->matches = rows_find(&search->rows, search->options->column, &search->table->column);
}

/* find_header() skips the titles, and takes a header that stands above the first row of data. */
static void find_header(struct search *search) {
    struct rows *rows = go_to(search, search->table->data);
    enum row_kind kind = ROW_TITLE;
    bool only_titles = true;
    while (kind != ROW_HEADER && kind != ROW_DATA && rows_in_sample(rows) && rows_next(rows)) {
        kind = wants_name(search->options) ? kind_by_name(search) : kind_by_contents(search);
        only_titles &= kind == ROW_TITLE || rows->is_comment;
        bool is_header = kind == ROW_HEADER || kind == ROW_HEADER_OR_TITLE;
        if (is_header && search->options->header != HEADER_ABSENT)
            take_header(search);
        else if (kind == ROW_TITLE && only_titles)
            search->table->data = rows->next;
    }
}

/* True if a row that could be data also looks like names: years, pandas' 0,1,2, a label and 1,2,3,
 * numbers beside an empty corner or a name, or a padded title. */
static bool may_be_header(const struct search *search) {
    const struct rows *rows = &search->rows;
    if (search->width < 2 || !rows->next.text[strspn(rows->next.text, " \t\r\n")])
        return false;
    struct cell_counts counts = rows_count_cells(rows);
    if (!counts.numbers)
        return rows->used == 1 && rows->count > 1 && counts.others;
    /* Between blanks, and as a pair between tabs, integers from 0 up are everyday data. */
    bool is_pair = search->width == 2 && rows->dialect.separator != ',';
    bool counts_up = search->has_fractions || !(search->by_blanks || is_pair), are_years = true;
    for (size_t i = 0; i < search->width; i++) {
        const char *cell = rows_cell(rows, i);
        if (i > 0 || search->width < 4 || cell_kind(cell) != CELL_WORDS)
            counts_up &= number_form(cell) == FORM_INTEGER && strtoull(cell, NULL, 10) == i;
        if (cell_kind(cell) == CELL_NUMBER)
            are_years &= is_year(cell) && strcmp(cell, rows_cell(rows, i + 1)) != 0;
    }
    return counts_up || are_years || !*rows_cell(rows, 0) || weigh_names(search);
}

/* resolve_first_row() decides if the first row below what find_header() skipped is a header after
 * all. */
static bool resolve_first_row(struct search *search, bool has_title, struct error *error) {
    const struct text_options *options = search->options;
    struct table *table = search->table;
    struct rows *rows = go_to(search, table->data);
    if (!rows_next_data(rows))
        return true;
    /* The header could be an earlier line instead: a short row of names or, with --header, any
     * line. */
    bool is_ambiguous = may_be_header(search), may_be_above = false;
    if (table->header.text)
        may_be_above = is_ambiguous && search->names < search->width;
    else if (options->header == HEADER_PRESENT && !options->has_skip_lines)
        may_be_above = !is_ambiguous && rows->start.line > 1 && rows_count_cells(rows).numbers;
    /* A --column that is too large to be a column's number can only be a name. */
    size_t column = 0;
    bool has_name = table->column > rows->count && rows_find(rows, options->column, &column);
    if (may_be_above || (is_ambiguous && !options->header && !table->header.text && !has_name)) {
        char skip[64];
        snprintf(skip, sizeof skip, ", with --skip-lines %zu", rows->start.line - 1);
        return BAD(error,
                   "line %zu: '%s' could be a header or data; give --header or --no-header%s",
                   rows->start.line, position_excerpt(rows->start).text, may_be_above ? skip : "");
    }
    if (!table->header.text && (options->header ? options->header == HEADER_PRESENT : is_ambiguous))
        take_header(search);
    return table->header.text || options->dialect.separator ||
           separator_check(rows->start, table->dialect, has_title, options, error);
}

static bool fail_name(const struct search *search, struct error *error) {
    struct printable_name name = printable_string(search->options->column);
    struct position header =
        search->table->header.text ? search->table->header : search->table->data;
    char names[sizeof error->message / 2];
    printable_copy(names, sizeof names, header.text, strcspn(header.text, "\r\n"));
    if (search->matches)
        return BAD(error, "line %zu: %zu columns are named '%s'; pick one by its number",
                   header.line, search->matches, name.text);
    return BAD(error, "no column is named '%s'; line %zu has '%s'; %s", name.text, header.line,
               names,
               excerpt_is_not_utf8(names) ? "if that is not UTF-8, give --encoding"
                                          : "if the header is further down, give --skip-lines");
}

/* The header or the first row sets the width. Empty cells at its end count if a row fills them. */
static bool measure_width(struct search *search, struct error *error) {
    struct table *table = search->table;
    struct rows *rows = go_to(search, table->header.text ? table->header : table->data);
    if (!(table->header.text ? rows_next(rows) : rows_next_data(rows)))
        return true;
    if (table->header.text && !table->column && !*rows_cell(rows, 0))
        return BAD(error,
                   "line %zu: column 1 has no name, so it may hold row labels; pick a column with "
                   "--column, or read them all with --skip-lines %zu",
                   rows->start.line, rows->next.line - 1);
    size_t most = rows->count;
    table->width = rows->used ? rows->used : 1;
    table->width_line = rows->start.line;
    while (table->width < most && rows_next_data(rows))
        table->width = rows->used > table->width && rows->used <= most ? rows->used : table->width;
    return table->column <= most ||
           BAD(error, "there is no column %zu: line %zu has %zu; for a title, give --skip-lines",
               table->column, table->width_line, table->width);
}

static bool find_layout(struct search *search, struct error *error) {
    const struct text_options *options = search->options;
    struct table *table = search->table;
    size_t first_line = table->data.line;
    bool is_named = wants_name(options);
    if (options->column && !is_named)
        number_parse(options->column, VKM_U64, &table->column);
    bool is_fully_given = options->header && options->has_skip_lines;
    if (is_named || (search->width && !is_fully_given))
        find_header(search);
    if (!is_named && !resolve_first_row(search, table->data.line > first_line, error))
        return false;
    if (search->matches > 1 || (options->column && !table->column))
        return fail_name(search, error);
    return measure_width(search, error);
}

bool table_find(struct position start, const struct text_options *options, struct table *table,
                struct error *error) {
    *table = (struct table){.dialect = options->dialect, .data = start};
    char *separator = &table->dialect.separator;
    if (!*separator && !separator_find(start, options, separator, error))
        return false;
    struct search search = {
        .options = options, .table = table, .by_blanks = *separator == SEPARATOR_BLANKS};
    bool good = sample_data(&search, error) && find_layout(&search, error);
    rows_close(&search.rows);
    free(search.is_numeric.bytes);
    return good;
}
