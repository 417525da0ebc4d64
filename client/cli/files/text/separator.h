/* Finds the characters that divide a table's columns and start its numbers' fractions. */
#pragma once

#include "client/cli/files/text/options.h"

/* separator_find() finds the separator that sets apart the numbers, or the wanted name, in the
 * first rows. It refuses rows that blanks would split equally well. */
bool separator_find(struct position start, const struct text_options *options, char *separator,
                    struct error *error);

/* separator_check() checks a table with no header, whose rows start at `data`. It refuses rows that
 * could also be one number each, with a decimal comma or thousands separators. */
bool separator_check(struct position data, struct dialect dialect, bool has_title,
                     const struct text_options *options, struct error *error);

/* separator_find_decimal() finds the decimal mark from the numbers of a column (from 1; 0 for all),
 * so that a number such as 1,234 can be read. It returns 0 if the numbers do not show the mark. */
char separator_find_decimal(struct position data, struct dialect dialect, size_t column);
