/* Splits text into rows of cells. */
#pragma once

#include <csv.h>

#include "client/cli/files/block.h"
#include "proto/printable.h"

#define SEPARATOR_NONE '\n'  /* each line is one cell */
#define SEPARATOR_BLANKS ' ' /* any run of spaces and tabs */
#define COMMENT_NONE '\n'

/* How a text divides its cells and marks its comments. */
struct dialect {
    char separator;
    char comment; /* what a comment starts with; 0 for # or % and then a space or nothing */
};

/* A position in a text that ends with its only NUL byte. */
struct position {
    const char *text;
    size_t line; /* from 1 */
};

/* position_skip_line() moves to the start of the next line. Lines end with LF, CRLF or CR. */
void position_skip_line(struct position *position);
/* position_excerpt() returns the rest of the line, escaped and shortened for a message. */
struct printable_name position_excerpt(struct position position);

/* A cursor over the rows of a text. The caller keeps the text until rows_close(). */
struct rows {
    /* These four describe the current row. */
    struct position start;
    size_t count;    /* the number of cells */
    size_t used;     /* the number of cells up to the last one that is not empty */
    bool is_comment; /* A comment's cells start after its mark. */

    struct position next;
    bool failed; /* True after a failure, which `error` explains. */
    struct error error;

    /* The rest is private to rows.c, except that separator.c searches `text`. */
    struct csv_parser parser;
    struct dialect dialect;
    const char *origin;
    size_t seen; /* the rows so far, without comments */
    bool ended;
    bool has_field;       /* True if the last cell has text or quotes. */
    struct block text;    /* the cells, each ending with NUL */
    struct block offsets; /* a size_t for each cell: where it starts in `text` */
};

void rows_open(struct rows *rows, struct position start, struct dialect dialect);
void rows_close(struct rows *rows);

/* rows_next() moves to the next row that is not empty. It returns false at the end, and on
 * failure. */
bool rows_next(struct rows *rows);

/* rows_next_data() is rows_next(), but skips comments too. */
bool rows_next_data(struct rows *rows);

/* True while the next row is in the sample: the first rows, from which a table's layout is
 * inferred. The sample has more rows than any title does, but fewer if the rows are long. */
#define ROWS_SAMPLE 200
bool rows_in_sample(const struct rows *rows);

/* rows_count_cells() counts the row's numbers, and its cells that are neither numbers nor
 * missing. */
struct cell_counts {
    size_t numbers, others;
};
struct cell_counts rows_count_cells(const struct rows *rows);

/* rows_find() counts the row's cells that equal `name`, which may be NULL, and sets *column to one
 * of them, counted from 1. Letter case matters only if some cell matches exactly. */
size_t rows_find(const struct rows *rows, const char *name, size_t *column);

/* rows_cell() returns a cell without its quotes and surrounding spaces, or "" past the row's
 * end. */
const char *rows_cell(const struct rows *rows, size_t index);
