/* Works out how a text is laid out: its titles and header, and its columns. */
#ifndef CLI_FILES_TEXT_TABLE_H
#define CLI_FILES_TEXT_TABLE_H

#include "client/cli/files/text/options.h"

struct table {
    struct dialect dialect;
    struct position data;   /* where the rows of numbers start */
    struct position header; /* its text is NULL if there is none */
    size_t width;           /* the columns that the header or the first row sets */
    size_t width_line;      /* the line that sets them */
    size_t column;          /* the one to read, from 1; 0 for all */
};

/* Refuses a text that has two sensible layouts, and names the option that settles it. */
bool table_find(struct position start, const struct text_options *options, struct table *table,
                struct error *error);

#endif
