/* Splits text into rows of cells. */
#ifndef CLI_FILES_TEXT_ROWS_H
#define CLI_FILES_TEXT_ROWS_H

#include <csv.h>

#include "client/cli/files/block.h"
#include "proto/printable.h"

#define SEPARATOR_NONE '\n'  /* each line is one cell */
#define SEPARATOR_BLANKS ' ' /* any run of spaces and tabs */
#define COMMENT_NONE '\n'

struct dialect {
    char separator;
    char comment; /* what a comment starts with; 0 for # or % and then a space or nothing */
};

/* A position in a text that holds no NUL byte and ends with one. */
struct position {
    const char *text;
    size_t line; /* from 1 */
};

/* Moves to the start of the next line. Lines end with LF, CRLF or CR. */
void position_skip_line(struct position *position);
/* The rest of the line, cut to a length that suits a message. */
struct printable_name position_excerpt(struct position position);

/* A cursor over the rows of a text, which the caller keeps until rows_close(). */
struct rows {
    /* The latest row. */
    struct position start;
    size_t count;    /* its cells */
    size_t used;     /* up to the last one that is not empty */
    bool is_comment; /* its cells then start after the mark */

    struct position next;
    bool failed; /* and `error` says why */
    struct error error;

    struct csv_parser parser;
    struct dialect dialect;
    const char *origin;
    size_t seen; /* the rows so far, without comments */
    bool ended;
    bool has_field;       /* the last cell has text or quotes */
    struct block text;    /* the cells, each ending with NUL */
    struct block offsets; /* a size_t for each */
};

void rows_open(struct rows *rows, struct position start, struct dialect dialect);
void rows_close(struct rows *rows);

/* Moves to the next row that is not empty. False at the end, and on failure. */
bool rows_next(struct rows *rows);

/* As rows_next(), and skips comments too. */
bool rows_next_data(struct rows *rows);

/* True while the next row is among the first few, from which a table's layout is worked out. They
 * are more than any title has, and fewer if they are long. */
#define ROWS_SAMPLE 200
bool rows_in_sample(const struct rows *rows);

/* How many of the row's cells are numbers, and how many are neither numbers nor missing. */
struct cell_counts {
    size_t numbers, others;
};
struct cell_counts rows_count_cells(const struct rows *rows);

/* Counts the row's cells that are the name, which may be NULL, and sets *column to one of them,
 * from 1. Letter case matters only where it tells cells apart. */
size_t rows_find(const struct rows *rows, const char *name, size_t *column);

/* Without quotes and surrounding spaces; "" beyond the row's end. */
const char *rows_cell(const struct rows *rows, size_t index);

#endif
