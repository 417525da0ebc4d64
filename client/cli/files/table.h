/* Works out how a text is laid out: its separator, its title and header, and its columns. */
#ifndef CLI_FILES_TABLE_H
#define CLI_FILES_TABLE_H

#include "client/cli/files/rows.h"
#include "client/cli/files/text.h"

/* The guesses look at this many rows, which is more than any title has. */
#define TABLE_SAMPLE_ROWS 200

struct table {
    char separator;
    struct place data; /* where the rows of numbers start */
    bool has_title;    /* other than a comment */
    bool has_header;
    size_t width;      /* the header's cells, or else the first row's */
    size_t width_line; /* the line that has them */
    size_t spare;      /* how many more a row may fill */
    size_t column;     /* the one to read, from 1; 0 for all */
};

bool table_find(struct place start, const struct text_options *options, struct table *table,
                struct notes *notes, struct error *error);

#endif
