/* Finds the characters that divide a table's columns and start its numbers' fractions. */
#ifndef CLI_FILES_SEPARATOR_H
#define CLI_FILES_SEPARATOR_H

#include "client/cli/files/text_options.h"

/* Sets the separator under which the first rows look most like a table of numbers. Refuses rows
 * that two would split equally well. */
bool separator_find(struct place start, const struct text_options *options, char *separator,
                    struct error *error);

/* For a table with no header, whose rows start at `data`: refuses rows that could as well be one
 * number each, with a decimal comma or thousands separators. */
bool separator_check(struct place data, struct dialect dialect, bool has_title,
                     const struct text_options *options, struct error *error);

/* Sets the decimal mark, for cell_number(), that the numbers of a column show (from 1; 0 for all).
 * Refuses a number such as 1,234 if none of the others shows what its mark means. */
bool separator_find_decimal(struct place data, struct dialect dialect, size_t column,
                            const struct text_options *options, char *decimal, struct error *error);

#endif
