/* Reads text as an array: a number a line, or rows of a table. */
#pragma once

#include "client/cli/files/text/options.h"

/* text_parse() reads UTF-8 text that ends with its only NUL. One column gives a vector, and more
 * give a matrix. It refuses ambiguous text, with an error that names the flag that resolves it. */
bool text_parse(const char *text, const struct text_options *options, struct array *array,
                struct error *error);
