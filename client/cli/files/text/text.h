/* Reads text as an array: a number a line, or rows of a table. */
#ifndef CLI_FILES_TEXT_TEXT_H
#define CLI_FILES_TEXT_TEXT_H

#include "client/cli/files/text/options.h"

/* `text` is UTF-8 that ends with its only NUL. One column gives a vector, and more a matrix. A text
 * with two sensible readings is refused, and the message names the option that settles it. */
bool text_parse(const char *text, const struct text_options *options, struct array *array,
                struct error *error);

#endif
