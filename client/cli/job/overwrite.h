/* Keeps a result from replacing data that the user cannot have meant to lose. */
#pragma once

#include "client/cli/arguments.h"

/* overwrite_check() refuses, and reports, the array that was read for an input in two cases: it is
 * one column of a table that an output would replace, or it came empty from a stream and the result
 * would replace a file or a named array. */
bool overwrite_check(const struct arguments *arguments, size_t index, const struct array *array);
