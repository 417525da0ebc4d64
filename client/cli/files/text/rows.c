#include "client/cli/files/text/rows.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "client/cli/files/text/cell.h"
#include "proto/containers.h"

/* Beyond this many bytes, a sample ends after a few rows. */
enum { SAMPLE_BYTES = 1 << 20, LONG_ROWS = 16 };

void position_skip_line(struct position *position) {
    const char *end = position->text + strcspn(position->text, "\r\n");
    position->text = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
    position->line++;
}

struct printable_name position_excerpt(struct position position) {
    return printable_name(position.text, strcspn(position.text, "\r\n"));
}

void rows_open(struct rows *rows, struct position start, struct dialect dialect) {
    *rows = (struct rows){.start = start, .next = start, .dialect = dialect, .origin = start.text};
    csv_init(&rows->parser, 0);
    csv_set_delim(&rows->parser, dialect.separator == SEPARATOR_NONE ? 0 : dialect.separator);
}

void rows_close(struct rows *rows) {
    csv_free(&rows->parser);
    free(rows->text.bytes);
    free(rows->offsets.bytes);
}

/* padding_size() returns the size of the padding character at one end of a cell, or 0. Text from a
 * web page, or from files that were joined, has spaces and invisible marks beyond ASCII. */
static size_t padding_size(const char *cell, size_t size, bool at_end) {
    static const char *const marks[] = {"\u00a0", "\u2007", "\u2009", "\u200b", "\u200e",
                                        "\u200f", "\u202f", "\u3000", "\ufeff"};
    const char *edge = !size ? "" : at_end ? cell + size - 1 : cell;
    for (size_t i = 0; !isascii(*edge) && i < COUNT(marks); i++) {
        size_t length = strlen(marks[i]);
        if (length <= size && memcmp(cell + (at_end ? size - length : 0), marks[i], length) == 0)
            return length;
    }
    return *edge == ' ';
}

/* libcsv calls on_cell() for each cell. `field` is NULL for one that is empty and has no quotes. */
static void on_cell(void *field, size_t size, void *context) {
    struct rows *rows = context;
    const char *cell = field ? field : "";
    bool starts_in_ascii = !size || isascii(*cell);
    for (size_t padding; (padding = padding_size(cell, size, false)); size -= padding)
        cell += padding;
    for (size_t padding; (padding = padding_size(cell, size, true));)
        size -= padding;
    /* libcsv gives no field for plain spaces alone, and other padding counts as they do. */
    bool has_field = field && (size || starts_in_ascii);
    if (rows->failed || (!has_field && rows->dialect.separator == SEPARATOR_BLANKS))
        return;
    rows->failed = !block_append(&rows->offsets, &rows->text.size, sizeof(size_t), &rows->error) ||
                   !block_append(&rows->text, cell, size, &rows->error) ||
                   !block_append(&rows->text, "", 1, &rows->error);
    rows->has_field = has_field;
    rows->count++;
    if (size)
        rows->used = rows->count;
}

static void on_row_end(int terminator, void *context) {
    (void)terminator;
    ((struct rows *)context)->ended = true;
}

static void feed(struct rows *rows, const char *text, size_t size) {
    if (!rows->failed && csv_parse(&rows->parser, text, size, on_cell, on_row_end, rows) != size)
        rows->failed = true;
}

static void feed_line(struct rows *rows) {
    const char *at = rows->next.text;
    const char *stops = rows->dialect.separator == SEPARATOR_BLANKS ? "\r\n\t" : "\r\n";
    for (;; at++) {
        size_t size = strcspn(at, stops);
        /* libcsv grows its buffer by a fixed step, which would take quadratic time. */
        csv_set_blk_size(&rows->parser, csv_get_buffer_size(&rows->parser) + size + 1);
        feed(rows, at, size + (at[size] == '\n'));
        at += size;
        if (*at != '\n')
            feed(rows, *at == '\t' ? " " : "\n", 1);
        if (*at != '\t')
            break;
    }
    rows->next.text = at;
    position_skip_line(&rows->next);
}

/* skip_comment_mark() returns the text after the line's comment mark, or NULL if it has none. */
static const char *skip_comment_mark(const char *line, char mark) {
    while (*line == ' ')
        line++;
    if (mark)
        return *line == mark && mark != COMMENT_NONE ? line + 1 : NULL;
    const char *end = *line == '#' || *line == '%' ? line + strspn(line, "#%") : NULL;
    return end && (*end == ' ' || (end == line + 1 && strchr("\r\n", *end))) ? end : NULL;
}

/* read_row() parses one row. A stray quote within a line, as in 5" disks, is part of its cell. A
 * row that spans lines is parsed strictly, or a stray quote could swallow the rows after it. */
static void read_row(struct rows *rows) {
    unsigned char options = CSV_REPALL_NL | CSV_EMPTY_IS_NULL;
    rows->start = rows->next;
    rows->count = rows->used = rows->text.size = rows->offsets.size = 0;
    rows->ended = false;
    const char *comment = skip_comment_mark(rows->start.text, rows->dialect.comment);
    rows->is_comment = comment != NULL;
    rows->next.text = comment ? comment : rows->next.text;
    do {
        csv_set_opts(&rows->parser, options);
        feed_line(rows);
        options |= CSV_STRICT;
        /* A comment ends with its line, even within quotes. */
        if (!rows->ended && !rows->failed && rows->is_comment)
            csv_fini(&rows->parser, on_cell, on_row_end, rows);
    } while (!rows->ended && !rows->failed && *rows->next.text);
    bool lacks_memory = rows->error.status || csv_error(&rows->parser) > CSV_EPARSE;
    rows->failed |= !rows->ended;
    if (rows->failed)
        error_set(&rows->error, lacks_memory ? VKM_NO_MEMORY : VKM_BAD_ARGUMENT, "line %zu: %s",
                  rows->start.line,
                  lacks_memory ? "no memory for a cell" : "a quote is opened and not closed");
}

bool rows_next(struct rows *rows) {
    while (!rows->failed && *rows->next.text) {
        read_row(rows);
        /* A lone "" is how CSV writers tell a missing value from an empty row. */
        bool is_empty = !rows->used && !(rows->count == 1 && rows->has_field);
        /* A file of one column has no known separator, so a row of any separators counts as
         * empty. */
        if (rows->dialect.separator == SEPARATOR_NONE && ispunct((unsigned char)*rows->start.text))
            is_empty |=
                strchr("\r\n", rows->start.text[strspn(rows->start.text, " \t,;|")]) != NULL;
        if (!is_empty) {
            rows->seen += !rows->is_comment;
            return !rows->failed;
        }
    }
    return false;
}

bool rows_next_data(struct rows *rows) {
    bool has_row = rows_next(rows);
    while (has_row && rows->is_comment)
        has_row = rows_next(rows);
    return has_row;
}

bool rows_in_sample(const struct rows *rows) {
    return rows->seen < (rows->next.text - rows->origin < SAMPLE_BYTES ? ROWS_SAMPLE : LONG_ROWS);
}

struct cell_counts rows_count_cells(const struct rows *rows) {
    size_t of[CELL_NUMBER + 1] = {0};
    for (size_t i = 0; i < rows->used; i++)
        of[cell_kind(rows_cell(rows, i))]++;
    return (struct cell_counts){of[CELL_NUMBER], of[CELL_WORDS] + of[CELL_MALFORMED]};
}

size_t rows_find(const struct rows *rows, const char *name, size_t *column) {
    size_t matches = 0;
    for (int exact = 1; name && exact >= 0 && !matches; exact--) {
        for (size_t i = 0; i < rows->used; i++) {
            /* What looks like a comment's mark may be part of the name. */
            const char *wanted = rows->is_comment && !i ? name + strspn(name, "#% ") : name;
            if ((exact ? strcmp : strcasecmp)(rows_cell(rows, i), wanted) == 0) {
                *column = i + 1;
                matches++;
            }
        }
    }
    return matches;
}

const char *rows_cell(const struct rows *rows, size_t index) {
    const size_t *offsets = (const void *)rows->offsets.bytes;
    return index < rows->count ? rows->text.bytes + offsets[index] : "";
}
