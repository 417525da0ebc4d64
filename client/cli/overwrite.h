/* Keeps a result from replacing data that the user cannot have meant to lose. */
#ifndef CLI_OVERWRITE_H
#define CLI_OVERWRITE_H

#include "client/cli/arguments.h"

/* Refuses, and reports, the array that was read for an input if it is one column of a table that an
 * output would replace, or if it came empty from a stream and the result would replace a file or a
 * named array. */
bool overwrite_check(const struct arguments *arguments, size_t index, const struct array *array);

#endif
