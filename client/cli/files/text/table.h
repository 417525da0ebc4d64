/* Infers how a text is laid out: its titles, its header and its columns. */
#pragma once

#include "client/cli/files/text/options.h"

struct table {
    struct dialect dialect;
    struct position data;   /* where the rows of numbers start */
    struct position header; /* `header.text` is NULL if there is no header */
    size_t width;           /* the number of columns, which the header or the first row sets */
    size_t width_line;      /* the line that sets the width */
    size_t column;          /* the column to read, from 1; 0 for all */
};

/* table_find() infers the layout. If that is ambiguous, the error names the flag that resolves
 * it. */
bool table_find(struct position start, const struct text_options *options, struct table *table,
                struct error *error);
