/* Finds the character between a table's columns. */
#ifndef CLI_FILES_SEPARATOR_H
#define CLI_FILES_SEPARATOR_H

#include "client/cli/files/table.h"

/* How many of a row's cells have each kind of look. */
struct census {
    size_t words;
    size_t doubtful; /* flawed or missing */
    size_t numerals; /* numbers, with or without marks */
};
struct census row_census(const struct rows *rows);

/* The separator under which the rows look most like a table of numbers, unless only another
 * gives them a header of their own width. That is noted, if no column's name will confirm it. */
char separator_guess(struct place start, const struct text_options *options, struct notes *notes);

/* For a table with no header: refuses, or notes, rows that could as well be one number each, with a
 * decimal comma or thousands separators. */
bool separator_check(const struct table *table, struct notes *notes, struct error *error);

#endif
