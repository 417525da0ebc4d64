/* Splits text into rows of cells. */
#ifndef CLI_FILES_ROWS_H
#define CLI_FILES_ROWS_H

#include <csv.h>

#include "client/cli/files/block.h"
#include "proto/printable.h"

#define SEPARATOR_NONE '\0'  /* each line is one cell */
#define SEPARATOR_BLANKS ' ' /* any run of spaces and tabs */

/* A place in a text that holds no NUL byte and ends with one. */
struct place {
    const char *text;
    size_t line; /* from 1 */
};

/* Moves to the start of the next line. Lines end with LF, CRLF or CR. */
void place_skip_line(struct place *place);
/* The rest of the line, cut to a length that suits a message. */
struct printable_name place_excerpt(struct place place);

struct rows {
    /* The latest row. */
    struct place start;
    size_t count; /* its cells */
    size_t used;  /* up to the last one that is not empty */

    struct place next;
    bool failed; /* and `error` says why */
    struct error error;

    struct csv_parser parser;
    char separator;
    bool ended;
    bool quoted;
    struct block text;    /* the cells, each ending with NUL */
    struct block offsets; /* a size_t for each */
};

void rows_open(struct rows *rows, struct place start, char separator);
void rows_close(struct rows *rows);

/* Moves to the next row that is not empty. False at the end, and on failure. */
bool rows_next(struct rows *rows);

/* NumPy and gnuplot start a comment with "# ". A "#" that heads a column is no such mark. */
bool rows_is_comment(const struct rows *rows);
/* As rows_next(), passing over comments too. */
bool rows_next_data(struct rows *rows);

/* Without quotes and surrounding spaces; "" beyond the row's end. */
const char *rows_cell(const struct rows *rows, size_t index);

#endif
