/* Finds the characters that divide a table's columns and start its numbers' fractions. */
#ifndef CLI_FILES_TEXT_SEPARATOR_H
#define CLI_FILES_TEXT_SEPARATOR_H

#include "client/cli/files/text/options.h"

/* Sets the separator that sets apart the numbers, or the wanted name, in the first rows. Refuses
 * rows that blanks would split as well. */
bool separator_find(struct position start, const struct text_options *options, char *separator,
                    struct error *error);

/* For a table with no header, whose rows start at `data`: refuses rows that could as well be one
 * number each, with a decimal comma or thousands separators. */
bool separator_check(struct position data, struct dialect dialect, bool has_title,
                     const struct text_options *options, struct error *error);

/* The decimal mark that the numbers of a column show (from 1; 0 for all), for one such as 1,234
 * that does not show it. Returns 0 if nothing settles it. */
char separator_find_decimal(struct position data, struct dialect dialect, size_t column);

#endif
