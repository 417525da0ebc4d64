#include "client/cli/files/text/text.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "client/cli/files/text/cell.h"
#include "client/cli/files/text/separator.h"
#include "client/cli/files/text/table.h"
#include "client/cli/files/text/words.h"
#include "proto/dtype.h"

/* The state of one text_parse(). */
struct reader {
    const struct text_options *options;
    struct table table;
    struct rows rows;
    char decimal; /* for cell_number() */
    bool knows_decimal;
    vkm_dtype dtype, next_dtype; /* The rows are read again if a value needs another type. */
    bool has_value;
    bool is_boolean; /* The first value is true or false, so all must be. */
    bool reads_words;
    struct words words;
    struct block values, missing;
    uint64_t row_count;
};

/* advise() appends to the error a flag that would get past the row, and returns false. */
static bool advise(const struct reader *reader, struct error *error) {
    const struct rows *rows = &reader->rows;
    const struct table *table = &reader->table;
    size_t used = strlen(error->message), left = sizeof error->message - used;
    char *end = error->message + used, mark = *rows->start.text;
    bool is_wide = rows->used > table->width;
    bool has_labels = !is_wide && !table->column && rows_count_cells(rows).numbers;
    bool has_digit = strcspn(rows->start.text, "0123456789") < strcspn(rows->start.text, "\r\n");
    if ((mark == '#' || mark == '%') && !strpbrk(rows_cell(rows, 0), "!?/"))
        snprintf(end, left, "; if such lines are comments, give --comment '%c'", mark);
    else if (!reader->row_count && !table->header.text)
        snprintf(end, left, "; %sgive --header for a header or --skip-lines %zu for a title",
                 has_labels ? "pick a column with --column, or " : "", rows->start.line);
    else if (!reader->row_count && has_labels)
        snprintf(end, left, "; pick a column of numbers with --column");
    else if (!reader->row_count && (is_wide || !has_digit))
        snprintf(end, left, "; to start lower, give --skip-lines %zu%s", rows->start.line - is_wide,
                 table->column ? " and the column's number" : "");
    return false;
}

static bool fail_words(const struct reader *reader, const char *cell, struct error *error) {
    struct printable_name shown = printable_string(cell);
    unsigned decimals = cell_decimals(cell);
    if (reader->is_boolean)
        return BAD(error, "'%s' is not true or false, as the first value is", shown.text);
    if (decimals)
        return BAD(error, "'%s' is a number only with %s%s", shown.text,
                   cell_decimals_option(decimals),
                   reader->decimal ? ", which is not this file's decimal mark" : "");
    const char *cause = strpbrk(cell, "\xc2\xe2\xef") ? "; it may have an invisible character" : "";
    if (excerpt_is_not_utf8(shown.text))
        cause = "; if the file is not UTF-8, give --encoding";
    if (cell_boolean(cell))
        cause = "; among numbers, write it as 1 or 0";
    return BAD(error, "'%s' is not a number%s", shown.text, cause) || advise(reader, error);
}

static bool fail_number(const struct reader *reader, const char *cell, enum number_status fault,
                        struct error *error) {
    static const char *const faults[] = {[NUMBER_OUT_OF_RANGE] = "is out of range for",
                                         [NUMBER_NOT_WHOLE] = "is not a whole number for",
                                         [NUMBER_INEXACT] = "would lose digits as"};
    const char *remedy = fault == NUMBER_INEXACT ? " beside floats; --dtype f64 rounds it" : "";
    if (reader->dtype == VKM_I64)
        remedy = "; give --dtype f64, or u64 if none is negative";
    return BAD(error, "'%s' %s %s%s", printable_string(cell).text, faults[fault],
               dtype_name(reader->dtype), reader->options->dtype ? "" : remedy);
}

/* store() appends a number. It fails with no message if the rows must be read again as another
 * type. */
static bool store(struct reader *reader, const char *cell, const char *number,
                  struct error *error) {
    vkm_dtype dtype = reader->dtype;
    bool infers = !reader->options->dtype;
    if (infers && dtype != VKM_F64 && (reader->is_boolean || number_form(number) == FORM_FLOAT))
        reader->next_dtype = number_form(number) == FORM_FLOAT ? VKM_F64 : VKM_U8;
    uint64_t element = 0;
    enum number_status fault = number_parse(number, dtype, &element);
    if (infers && dtype == VKM_F64 && !fault && number_loses_digits(number))
        fault = NUMBER_INEXACT;
    return reader->next_dtype == dtype && (!fault || fail_number(reader, cell, fault, error)) &&
           block_append(&reader->values, &element, dtype_size(dtype), error);
}

static bool may_read_words(const struct reader *reader) {
    const struct table *table = &reader->table;
    return reader->options->allow_words && !reader->options->dtype &&
           (table->column || table->width == 1);
}

/* True if the cell would not be written back as it is, like the postal code 02134 or True. */
static bool is_better_as_word(const char *cell) {
    return (*cell == '0' && isdigit((unsigned char)cell[1])) || cell_boolean(cell);
}

/* Among words, NA could be Namibia, so it is missing only to --skip-missing. */
static bool read_word(struct reader *reader, const char *cell, struct error *error) {
    if (reader->options->skip_missing) {
        bool is_missing = number_is_nan(cell) || cell_kind(cell) == CELL_MISSING;
        if (!block_append(&reader->missing, &is_missing, 1, error))
            return false;
    }
    return words_add(&reader->words, cell, &reader->values, error);
}

/* read_cell() reads one value. The caller adds the cell's line and column to an error. */
static bool read_cell(struct reader *reader, const char *cell, struct error *error) {
    const struct text_options *options = reader->options;
    const struct table *table = &reader->table;
    if (reader->reads_words)
        return read_word(reader, cell, error);
    if (may_read_words(reader) && is_better_as_word(cell))
        return BAD(error, "the column holds words");
    /* The search for the decimal mark may read every row, so it waits until a number has one. */
    if (!reader->knows_decimal && strpbrk(cell, ".,") && cell_decimals(cell)) {
        reader->knows_decimal = true;
        reader->decimal = separator_find_decimal(table->data, table->dialect, table->column);
        if (!reader->decimal)
            return BAD(error, "the mark in '%s' could be for thousands; give --decimal '.' or ','",
                       printable_string(cell).text);
    }
    char plain[CELL_PLAIN_BYTES];
    const char *number = cell_number(cell, reader->decimal, plain);
    bool is_missing = number ? number_is_nan(number) : cell_kind(cell) == CELL_MISSING;
    reader->is_boolean |= !reader->has_value && cell_boolean(cell);
    if (!is_missing && !(number = reader->is_boolean ? cell_boolean(cell) : number))
        return fail_words(reader, cell, error);
    reader->has_value |= !is_missing;
    if (options->skip_missing)
        return block_append(&reader->missing, &is_missing, 1, error) &&
               store(reader, cell, is_missing ? "0" : number, error);
    if (!is_missing ||
        (!options->refuse_missing && (!options->dtype || dtype_is_float(options->dtype))))
        return store(reader, cell, number ? number : "nan", error);
    bool can_skip = options->can_skip && (table->column || table->width == 1);
    return BAD(error, "the value is missing, and %s cannot hold NaN%s",
               options->refuse_missing ? "this input" : dtype_name(options->dtype),
               can_skip ? "; --skip-missing leaves out such rows" : "");
}

static const char *skip_byte_order_mark(const char *text) {
    return strncmp(text, "\ufeff", 3) == 0 ? text + 3 : text;
}

/* Files that were joined have their header more than once, and words would let that pass. */
static bool repeats_header(const struct reader *reader) {
    const char *header = reader->table.header.text;
    const char *line = skip_byte_order_mark(reader->rows.start.text);
    size_t length = strcspn(line, "\r\n");
    return header && strncmp(line, header, length) == 0 && strchr("\r\n", header[length]);
}

static bool read_row(struct reader *reader, struct error *error) {
    const struct rows *rows = &reader->rows;
    const struct table *table = &reader->table;
    size_t column = table->column, line = rows->start.line;
    size_t cells = rows->count < table->width ? rows->count : MAX(rows->used, table->width);
    /* A row's label may start with # or %, so a comment that looks like a full row is ambiguous.
     * Between blanks, a label is never the mark alone. */
    if (rows->is_comment) {
        bool is_sure = table->dialect.comment || table->dialect.separator == SEPARATOR_BLANKS;
        bool has_cell = reader->reads_words
                            ? table->width > 1
                            : column > 1 && cell_is_value(rows_cell(rows, column - 1));
        return is_sure || cells != table->width || !has_cell ||
               BAD(error, "line %zu: '%s' could be a comment or data; give --comment '%c' or none",
                   line, position_excerpt(rows->start).text, *strpbrk(rows->start.text, "#%"));
    }
    if (cells != table->width) {
        bool may_be_split = table->dialect.separator == ',' && cells + table->width == 3 &&
                            (cells == 2 || !table->header.text);
        return BAD(error, "line %zu has %zu column%s, but line %zu has %zu%s", line, cells,
                   cells == 1 ? "" : "s", table->width_line, table->width,
                   may_be_split ? "; if the commas are within numbers, give --decimal" : "") ||
               (!may_be_split && advise(reader, error));
    }
    if (reader->reads_words && repeats_header(reader))
        return BAD(error,
                   "line %zu repeats the header; if it is data, give --skip-lines %zu --no-header "
                   "and the column's number",
                   line, table->header.line);
    for (size_t i = column ? column : 1; i <= (column ? column : table->width); i++) {
        if (!read_cell(reader, rows_cell(rows, i - 1), error))
            return FAIL_IN(error, "line %zu, column %zu", line, i);
    }
    reader->row_count++;
    return true;
}

static bool read_rows(struct reader *reader, struct error *error) {
    bool good = false;
    while (!good && reader->dtype != reader->next_dtype) {
        reader->dtype = reader->next_dtype;
        reader->values.size = reader->missing.size = reader->row_count = 0;
        rows_open(&reader->rows, reader->table.data, reader->table.dialect);
        for (good = true; good && rows_next(&reader->rows);)
            good = read_row(reader, error);
        rows_close(&reader->rows);
    }
    if (reader->rows.failed)
        *error = reader->rows.error;
    return good && !reader->rows.failed;
}

/* True if a list has more below its header than numbers, which 02134 and True are. */
static bool has_text_below_header(struct reader *reader) {
    bool has_text = false;
    rows_open(&reader->rows, reader->table.data, reader->table.dialect);
    while (!has_text && rows_next_data(&reader->rows))
        has_text = !cell_is_value(rows_cell(&reader->rows, 0));
    rows_close(&reader->rows);
    return has_text;
}

/* read_words() reads the rows again, as words. In a list of text nothing tells a header or a title
 * from the rest, so the list begins at `start` unless the user has said that it has a header. */
static bool read_words(struct reader *reader, struct position start, const char *const **words,
                       struct error *error) {
    const struct text_options *options = reader->options;
    if (reader->table.width == 1 && !wants_name(options) && options->header != HEADER_PRESENT &&
        has_text_below_header(reader)) {
        reader->table.data = start;
        reader->table.header.text = NULL;
    }
    reader->reads_words = true;
    reader->is_boolean = false;
    reader->next_dtype = VKM_U32;
    bool good =
        read_rows(reader, error) && words_finish(&reader->words, &reader->values, words, error);
    words_free(&reader->words);
    return good;
}

bool text_parse(const char *text, const struct text_options *options, struct array *array,
                struct error *error) {
    struct position start = {skip_byte_order_mark(text), 1};
    while (start.line <= options->skip_lines && *start.text)
        position_skip_line(&start);
    if (start.line <= options->skip_lines)
        return BAD(error, "--skip-lines is more than the number of lines, %zu", start.line - 1);

    struct reader reader = {.options = options,
                            .next_dtype = options->dtype ? options->dtype : VKM_I64};
    const struct table *table = &reader.table;
    if (!table_find(start, options, &reader.table, error))
        return false;
    /* A comma or a space can be part of a number only if separators or quotes enclose the cell. */
    bool is_unenclosed = table->dialect.separator == SEPARATOR_BLANKS ||
                         (table->dialect.separator == SEPARATOR_NONE &&
                          !options->dialect.separator && !strchr(table->data.text, '"'));
    reader.knows_decimal = options->decimal || is_unenclosed;
    reader.decimal = (char)(reader.knows_decimal ? options->decimal : '.');
    const char *const *words = NULL;
    bool good = block_reserve(&reader.values, 0, error) &&
                (read_rows(&reader, error) ||
                 (may_read_words(&reader) && read_words(&reader, start, &words, error)));
    bool is_matrix = !table->column && table->width > 1;
    *array = (struct array){
        .layout = {.dtype = reader.dtype,
                   .ndim = is_matrix ? 2 : 1,
                   .shape = {reader.row_count, is_matrix ? table->width : 0}},
        .data = reader.values.bytes,
        .block = reader.values.bytes,
        .from_text = true,
        .is_boolean = reader.is_boolean,
        .dtype_inferred = !options->dtype,
        .is_one_column = table->column && table->width > 1,
        .missing = reader.missing.bytes,
        .words = words,
    };
    if (good && layout_resolve(&array->layout, error))
        return true;
    array_free(array);
    return false;
}
