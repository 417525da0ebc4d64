#include "client/cli/files/text.h"

#include <ctype.h>
#include <string.h>

#include "client/cli/files/cell.h"
#include "client/cli/files/number.h"
#include "client/cli/files/table.h"
#include "proto/dtype.h"

struct reader {
    const struct text_options *options;
    struct notes *notes;
    struct table table;
    struct rows rows;
    vkm_dtype dtype;
    bool inferring;
    bool of_truths; /* the first value is true or false, so all must be */
    struct block values;
    uint64_t row_count;
    bool met_float;         /* while inferring and reading as i64: start again as f64 */
    bool met_fraction;      /* a point that cannot be one between thousands */
    struct error too_large; /* an integer beyond i64, which a later float may yet excuse */
};

/* What to do about a cell that is not a number. */
static const char *advice(const struct reader *reader, const char *cell) {
    enum cell_look look = cell_look(cell);
    if (cell_truth(cell))
        return "; among numbers, write true and false as 1 and 0";
    if (look == CELL_MARKED)
        return "; it has a decimal comma or thousands separators: write numbers as 1234.5";
    if (look == CELL_MISSING)
        return "; write a missing value as nan";
    for (const char *c = cell; look == CELL_FLAWED && *c; c++) {
        if (!isascii(*c))
            return "; it has a character beyond ASCII, which may be an invisible one";
    }
    bool first = reader->row_count == 0 && !reader->options->column_name;
    if (reader->table.width > 1 && !reader->table.column && first)
        return "; pick a column of numbers with --column, or pass over headings with --skip-lines";
    return first ? "; if the line is a title or a header, pass over it with --skip-lines" : "";
}

static bool fail_cell(const struct reader *reader, size_t index, enum number_fault fault,
                      struct error *error) {
    const char *cell = rows_cell(&reader->rows, index);
    const char *type = dtype_name(reader->dtype);
    struct printable_name shown = cell_excerpt(cell);
    if (reader->of_truths)
        error_set(error, VKM_BAD_ARGUMENT, "'%s' is not true or false, as the first value is",
                  shown.text);
    else if (!*cell)
        error_set(error, VKM_BAD_ARGUMENT, "the cell is empty; write a missing value as nan");
    else if (fault == NUMBER_INVALID)
        error_set(error, VKM_BAD_ARGUMENT, "'%s' is not a number%s", shown.text,
                  advice(reader, cell));
    else if (fault == NUMBER_NOT_WHOLE)
        error_set(error, VKM_BAD_ARGUMENT, "'%s' is not a whole number, as %s needs", shown.text,
                  type);
    else if (fault == NUMBER_INEXACT)
        error_set(error, VKM_BAD_ARGUMENT, "'%s' would lose digits as %s; %s", shown.text, type,
                  reader->inferring ? "give --dtype f64 to round it" : "write it as an integer");
    else
        error_set(error, VKM_BAD_ARGUMENT, "'%s' is out of range for %s%s", shown.text, type,
                  reader->inferring && reader->dtype == VKM_I64 ? "; give --dtype u64 or f64" : "");
    error_prefix(error, "line %zu, column %zu", reader->rows.start.line, index + 1);
    return false;
}

/* Where semicolons separate cells, points often separate thousands. One like 1.5 settles it. */
static void note_point(struct reader *reader, const char *cell) {
    struct error *note = &reader->notes->of[NOTE_POINT];
    if (!cell_may_have_thousands_point(cell)) {
        reader->met_fraction = true;
        *note->message = '\0';
    } else if (!*note->message) {
        NOTE(reader->notes, NOTE_POINT,
             "line %zu: the point in '%s' is read as a decimal one, not as separating thousands; "
             "--dtype f64 confirms it",
             reader->rows.start.line, cell_excerpt(cell).text);
    }
}

static bool read_cell(struct reader *reader, size_t index, struct error *error) {
    const char *cell = rows_cell(&reader->rows, index);
    if (reader->table.separator == ';' && reader->inferring && !reader->met_fraction &&
        strchr(cell, '.'))
        note_point(reader, cell);
    if (reader->values.size == 0 && cell_truth(cell)) {
        reader->of_truths = true;
        reader->dtype = reader->inferring ? VKM_U8 : reader->dtype;
    }
    if (reader->of_truths && !(cell = cell_truth(cell)))
        return fail_cell(reader, index, NUMBER_INVALID, error);
    enum number_form form = reader->inferring ? number_form(cell) : FORM_NONE;
    if (form == FORM_FLOAT && reader->dtype == VKM_I64) {
        reader->met_float = true;
        return false;
    }
    if (!block_reserve(&reader->values, dtype_size(reader->dtype), error))
        return false;
    enum number_fault fault =
        number_parse(cell, reader->dtype, reader->values.bytes + reader->values.size);
    reader->values.size += dtype_size(reader->dtype);
    if (form == FORM_INTEGER && reader->dtype == VKM_I64) {
        if (fault && !reader->too_large.status)
            fail_cell(reader, index, fault, &reader->too_large);
        return true;
    }
    if (form == FORM_INTEGER && !fault && !number_is_exact_f64(cell))
        fault = NUMBER_INEXACT;
    return !fault || fail_cell(reader, index, fault, error);
}

static bool check_width(const struct reader *reader, struct error *error) {
    const struct rows *rows = &reader->rows;
    const struct table *table = &reader->table;
    if (rows->count >= table->width && rows->used <= table->width + table->spare)
        return true;
    /* A line of words among the numbers is better named by what it says. */
    if (!table->column && cell_look(rows_cell(rows, 0)) == CELL_WORDS)
        return fail_cell(reader, 0, NUMBER_INVALID, error);
    size_t cells = rows->used > table->width ? rows->used : rows->count;
    bool may_be_split = table->separator == ',' && (cells > table->width || !table->has_header);
    return FAIL(error, VKM_BAD_ARGUMENT, "line %zu has %zu column%s, but line %zu has %zu%s",
                rows->start.line, cells, cells == 1 ? "" : "s", table->width_line, table->width,
                may_be_split ? "; a decimal comma or a thousands separator also splits "
                               "a number: write numbers as 1234.5"
                             : "");
}

/* Where one column is read, the rest of its row may show that its number is not what it seems. */
static bool check_neighbours(const struct reader *reader, struct error *error) {
    const struct rows *rows = &reader->rows;
    size_t column = reader->table.column;
    const char *cell = rows_cell(rows, column - 1);
    if (cell_labels_total(rows_cell(rows, 0)))
        NOTE(reader->notes, NOTE_TOTAL, "line %zu: the row '%s' is read as data like the others",
             rows->start.line, cell_excerpt(rows_cell(rows, 0)).text);
    if (reader->row_count == 0 && reader->table.separator == SEPARATOR_BLANKS &&
        !reader->options->separator && !reader->table.has_header &&
        strcspn(rows->start.text, ",;|\t") < strcspn(rows->start.text, "\r\n"))
        NOTE(reader->notes, NOTE_SEPARATOR,
             "line %zu: '%s' is split at its blanks; --separator space confirms it",
             rows->start.line, place_excerpt(rows->start).text);
    if (reader->table.separator == ',' || !cell_may_have_thousands_point(cell))
        return true;
    for (size_t i = 0; i < rows->used; i++) {
        const char *other = rows_cell(rows, i);
        if (cell_look(other) == CELL_MARKED && !strchr(other + strcspn(other, ","), '.'))
            return FAIL(error, VKM_BAD_ARGUMENT,
                        "line %zu, column %zu: the point in '%s' could separate thousands, since "
                        "'%s' seems to have a decimal comma; write numbers as 1234.5",
                        rows->start.line, column, cell, cell_excerpt(other).text);
    }
    return true;
}

/* Passes over comments, and tells of one that could be a row with a label such as "# 1". */
static bool next_row(struct reader *reader) {
    struct rows *rows = &reader->rows;
    size_t column = reader->table.column;
    while (rows_next(rows)) {
        if (!rows_is_comment(rows))
            return true;
        if (column && rows->count == reader->table.width &&
            cell_look(rows_cell(rows, column - 1)) == CELL_NUMBER)
            NOTE(reader->notes, NOTE_COMMENT, "line %zu: '%s' is taken as a comment, not as data",
                 rows->start.line, place_excerpt(rows->start).text);
    }
    return false;
}

static bool read_rows(struct reader *reader, struct error *error) {
    const struct table *table = &reader->table;
    size_t first = table->column ? table->column - 1 : 0;
    size_t end = table->column ? table->column : table->width;
    bool good = true;
    reader->values.size = 0;
    reader->too_large.status = VKM_OK;
    rows_open(&reader->rows, table->data, table->separator);
    for (reader->row_count = 0; good && next_row(reader); reader->row_count++) {
        good = check_width(reader, error);
        for (size_t i = first; good && i < end; i++)
            good = read_cell(reader, i, error);
        good = good && (!table->column || check_neighbours(reader, error));
    }
    rows_close(&reader->rows);
    if (good && (reader->rows.failed || reader->too_large.status)) {
        *error = reader->rows.failed ? reader->rows.error : reader->too_large;
        return false;
    }
    return good;
}

bool text_parse(const char *text, size_t size, const struct text_options *options,
                struct array *array, struct notes *notes, struct error *error) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (memchr(text, '\0', size))
        return FAIL(error, VKM_BAD_ARGUMENT,
                    "this is binary or UTF-16, not plain text; save text as UTF-8, and give raw "
                    "data --dtype and --shape");
    struct place start = {text, 1};
    if (strncmp(text, byte_order_mark, sizeof byte_order_mark - 1) == 0)
        start.text += sizeof byte_order_mark - 1;
    while (start.line <= options->skip_lines && *start.text)
        place_skip_line(&start);
    if (start.line <= options->skip_lines)
        return FAIL(error, VKM_BAD_ARGUMENT, "--skip-lines is more than the number of lines, %zu",
                    start.line - 1);

    struct reader reader = {.options = options,
                            .notes = notes,
                            .dtype = options->dtype ? options->dtype : VKM_I64,
                            .inferring = !options->dtype};
    *notes = (struct notes){0};
    bool good = table_find(start, options, &reader.table, notes, error) &&
                block_reserve(&reader.values, 0, error) && read_rows(&reader, error);
    if (reader.met_float) {
        reader.dtype = VKM_F64;
        good = read_rows(&reader, error);
    }
    bool is_matrix = !reader.table.column && reader.table.width > 1;
    *array = (struct array){
        .layout = {.dtype = reader.dtype,
                   .ndim = is_matrix ? 2 : 1,
                   .shape = {reader.row_count, is_matrix ? reader.table.width : 0}},
        .data = reader.values.bytes,
        .block = reader.values.bytes,
        .from_text = true,
        .of_truths = reader.of_truths,
        .dtype_inferred = reader.inferring,
    };
    if (good && layout_resolve(&array->layout, error))
        return true;
    array_free(array);
    return false;
}

void text_write(FILE *stream, const struct array *array, char separator) {
    const struct layout *layout = &array->layout;
    uint64_t width = layout->ndim > 1 ? layout->shape[layout->ndim - 1] : 1;
    const char *element = array->data;
    for (uint64_t i = 1; i <= layout->elements && !ferror_unlocked(stream); i++) {
        char text[NUMBER_TEXT_BYTES];
        size_t length = number_format(element, layout->dtype, text);
        text[length] = (char)(i % width ? separator : '\n');
        fwrite_unlocked(text, 1, length + 1, stream);
        element += dtype_size(layout->dtype);
    }
}
