#include "client/cli/files/table.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "client/cli/files/cell.h"
#include "client/cli/files/separator.h"

/* What the rows of data look like. */
struct body {
    size_t width; /* 0 if no row has a number */
    bool all_numbers;
};

static struct body sample_body(struct place start, char separator) {
    struct body body = {0};
    struct rows rows;
    rows_open(&rows, start, separator);
    for (unsigned n = 0; n < TABLE_SAMPLE_ROWS && !body.all_numbers && rows_next_data(&rows); n++) {
        struct census census = row_census(&rows);
        if (census.numerals)
            body = (struct body){rows.used, !census.words && !census.doubtful};
    }
    rows_close(&rows);
    return body;
}

static size_t heading_width(const struct rows *rows) {
    return rows->used - (rows_is_comment(rows) && rows->separator == SEPARATOR_BLANKS);
}

static const char *heading_name(const struct rows *rows, size_t index) {
    const char *name = rows_cell(rows, index + rows->used - heading_width(rows));
    return index == 0 && rows_is_comment(rows) ? name + strspn(name, "# ") : name;
}

/* Counts the cells that have the name, and sets *column to one. Letter case matters only when it
 * tells cells apart. */
static size_t find_name(const struct rows *rows, const char *name, size_t *column) {
    size_t matches = 0;
    for (int exact = 1; exact >= 0 && !matches; exact--) {
        for (size_t i = 0; i < heading_width(rows); i++) {
            /* What looks like a comment's mark may be part of a name, as in "# of items". */
            int (*compare)(const char *, const char *) = exact ? strcmp : strcasecmp;
            if (compare(heading_name(rows, i), name) == 0 ||
                (i == 0 && compare(rows_cell(rows, 0), name) == 0)) {
                *column = i + 1;
                matches++;
            }
        }
    }
    return matches;
}

/* The search through the rows above the data. */
struct search {
    const struct text_options *options;
    struct body body;
    struct table *table;
    struct notes *notes;
    struct place header;
    bool has_plain_header;    /* one that is not a comment */
    bool header_may_be_title; /* so that the next row may take its place */
    bool needs_header;        /* a title that holds numbers is passed over only above a header */
    size_t name_matches;
    struct place doubtful_title; /* one that could be a row with a value missing, or a header */
};

static void take_title(struct search *search, const struct rows *rows) {
    search->table->has_title |= !rows_is_comment(rows);
    if (!search->needs_header)
        search->table->data = rows->next;
}

static void take_header(struct search *search, const struct rows *rows) {
    struct table *table = search->table;
    table->has_header = true;
    table->data = rows->next;
    table->width = heading_width(rows);
    table->width_line = rows->start.line;
    search->header = rows->start;
    search->has_plain_header = !rows_is_comment(rows);
    search->needs_header = false;
    search->doubtful_title = (struct place){0};
    /* One word in a column of numbers is the header; the next word is a value gone wrong. */
    bool is_phrase = rows->used > 1 || strchr(rows_cell(rows, 0), ' ');
    bool above_gap = strchr("\r\n", *rows->next.text) != NULL;
    search->header_may_be_title =
        rows_is_comment(rows) || above_gap || (is_phrase && search->body.all_numbers);
}

/* Tells of a header that has some likeness to a first value. */
static void note_header(struct search *search, const struct rows *rows) {
    size_t column = search->table->column;
    const char *name = rows_cell(rows, column ? column - 1 : 0);
    bool has_digit = (column || rows->used == 1) && strpbrk(name, "0123456789");
    if (!rows_is_comment(rows) && !search->options->has_skip_lines &&
        (has_digit || search->has_plain_header))
        NOTE(search->notes, NOTE_HEADING,
             "line %zu: '%s' is taken as a header, not as data; --skip-lines %zu confirms it",
             rows->start.line, cell_excerpt(name).text, rows->next.line - 1);
}

/* False when the row is the first of the data, or the header that has the column's name. */
static bool pass_heading(struct search *search, const struct rows *rows) {
    const char *name = search->options->column_name;
    if (name && (search->name_matches = find_name(rows, name, &search->table->column))) {
        take_header(search, rows);
        return false;
    }
    struct census census = row_census(rows);
    bool only_words = census.words && !census.numerals && !census.doubtful;
    size_t width = heading_width(rows);
    if (rows_is_comment(rows)) {
        if (search->has_plain_header)
            return true;
        if (width == search->body.width)
            take_header(search, rows);
        else
            take_title(search, rows);
        return true;
    }
    if (search->table->has_header && !search->header_may_be_title && !(name && only_words))
        return false;
    /* In a file of one column, "" is an empty row above a header, and else a missing value. */
    if (!rows->used) {
        search->needs_header = true;
        return true;
    }
    /* Between blanks, names of several words make a header look wider than it is. */
    bool too_wide = width > search->body.width && rows->separator == SEPARATOR_BLANKS;
    if (only_words && width >= search->body.width && !too_wide) {
        note_header(search, rows);
        take_header(search, rows);
        return true;
    }
    if (search->has_plain_header && !search->body.all_numbers)
        return false;
    bool unlike_data = search->body.all_numbers || width != search->body.width;
    if (!only_words && (cell_look(rows_cell(rows, 0)) != CELL_WORDS || !unlike_data))
        return false;
    search->needs_header |= !only_words || search->has_plain_header;
    if (!search->needs_header && (!search->body.all_numbers || (width > 1 && !too_wide)))
        search->doubtful_title = rows->start;
    take_title(search, rows);
    return true;
}

/* A title such as "2024" looks like data, and one such as "Price" like the header. Below such
 * narrow rows, a full one that has the column's name is the header all the same. */
static void seek_header_below(struct search *search, struct rows *rows) {
    const struct place title = rows->start;
    bool has_number = false;
    for (unsigned n = 0; rows->used < 2 || rows->used < search->body.width; n++) {
        struct census census = row_census(rows);
        has_number |= census.numerals || census.doubtful;
        if (n == TABLE_SAMPLE_ROWS || !rows_next_data(rows))
            return;
    }
    if (row_census(rows).numerals)
        return;
    size_t matches = find_name(rows, search->options->column_name, &search->table->column);
    if (!matches)
        return;
    if (has_number)
        NOTE(search->notes, NOTE_HEADING,
             "line %zu: '%s' is taken as a title, like all above the header on line %zu; "
             "--skip-lines %zu confirms it",
             title.line, place_excerpt(title).text, rows->start.line, rows->start.line - 1);
    search->name_matches = matches;
    take_header(search, rows);
}

static bool fail_name(const struct search *search, struct error *error) {
    const char *name = search->options->column_name;
    if (search->name_matches)
        return FAIL(error, VKM_BAD_ARGUMENT,
                    "line %zu: %zu columns are named '%s'; pick one by its number",
                    search->header.line, search->name_matches, cell_excerpt(name).text);
    if (!search->table->has_header)
        return FAIL(error, VKM_BAD_ARGUMENT,
                    "no column is named '%s': found no header above the data; pick the column by "
                    "its number, or pass over a title with --skip-lines",
                    cell_excerpt(name).text);
    char names[sizeof error->message / 2] = "";
    size_t used = 0;
    struct rows rows;
    rows_open(&rows, search->header, search->table->separator);
    rows_next(&rows);
    for (size_t i = 0; i < heading_width(&rows) && used < sizeof names; i++)
        used += (size_t)snprintf(names + used, sizeof names - used, "%s'%s'", i ? ", " : "",
                                 cell_excerpt(heading_name(&rows, i)).text);
    rows_close(&rows);
    return FAIL(error, VKM_BAD_ARGUMENT, "no column is named '%s'; line %zu has %s%s",
                cell_excerpt(name).text, search->header.line, names,
                used < sizeof names ? "" : "...");
}

/* Without a header, the first row sets the width. Where one column is read, empty cells at that
 * row's end may be columns that later rows fill. */
static void measure_first_row(struct table *table) {
    struct rows rows;
    rows_open(&rows, table->data, table->separator);
    if (rows_next_data(&rows)) {
        table->width = rows.used ? rows.used : 1;
        table->spare = table->column ? rows.count - table->width : 0;
        table->width_line = rows.start.line;
    }
    rows_close(&rows);
}

static bool is_label_and_years(const struct rows *rows) {
    bool years = rows->used > 1 && cell_look(rows_cell(rows, 0)) == CELL_WORDS;
    for (size_t i = 1; years && i < rows->used; i++)
        years = cell_may_be_year(rows_cell(rows, i));
    return years;
}

/* Tells where the header, or its absence, does not quite fit the rows. */
static void note_misfits(const struct search *search) {
    const struct table *table = search->table;
    struct place title = search->doubtful_title;
    struct rows rows;
    rows_open(&rows, table->has_header ? search->header : table->data, table->separator);
    /* pandas and spreadsheets leave the cell above a column of row labels empty. */
    bool empty_corner = rows_next(&rows) && !*rows_cell(&rows, 0);
    if (empty_corner && table->has_header && !table->column)
        NOTE(search->notes, NOTE_ROW_LABELS,
             "line %zu: column 1 has no name, as row labels have none, but is read as data",
             rows.start.line);
    if (empty_corner && !table->has_header && !search->options->has_skip_lines)
        NOTE(search->notes, NOTE_ROW_LABELS,
             "line %zu starts with an empty cell, as a header of numbers does, but is read as "
             "data; --skip-lines %zu passes over it",
             rows.start.line, rows.start.line);
    if (!table->has_header && !search->options->has_skip_lines && is_label_and_years(&rows))
        NOTE(search->notes, NOTE_ROW_LABELS,
             "line %zu: '%s' could be a header of years, but is read as data; --skip-lines %zu "
             "passes over it",
             rows.start.line, place_excerpt(rows.start).text, rows.start.line);
    rows_close(&rows);
    if (title.text)
        NOTE(search->notes, NOTE_HEADING,
             "line %zu: '%s' has fewer columns than the rows below it, and is taken as a title; "
             "--skip-lines %zu confirms it",
             title.line, place_excerpt(title).text, title.line);
}

bool table_find(struct place start, const struct text_options *options, struct table *table,
                struct notes *notes, struct error *error) {
    *table = (struct table){
        .separator = options->separator, .data = start, .column = options->column_number};
    if (!table->separator)
        table->separator = separator_guess(start, options, notes);
    struct search search = {.options = options,
                            .body = sample_body(start, table->separator),
                            .table = table,
                            .notes = notes};
    struct rows rows;
    rows_open(&rows, start, table->separator);
    /* With no number in sight, the first row is read as data so that it is named as the fault. */
    bool go_on = search.body.width || options->column_name;
    for (unsigned n = 0; go_on && n < TABLE_SAMPLE_ROWS && rows_next(&rows); n++)
        go_on = pass_heading(&search, &rows);
    if (options->column_name &&
        (!table->has_header || (table->width == 1 && search.body.width > 1)))
        seek_header_below(&search, &rows);
    rows_close(&rows);
    if (rows.failed) {
        *error = rows.error;
        return false;
    }
    if (options->column_name && search.name_matches != 1)
        return fail_name(&search, error);
    if (!table->has_header)
        measure_first_row(table);
    if (table->width && table->column > table->width + table->spare)
        return FAIL(error, VKM_BAD_ARGUMENT, "there is no column %zu: line %zu has %zu",
                    table->column, table->width_line, table->width);
    note_misfits(&search);
    return table->has_header || options->separator || separator_check(table, notes, error);
}
