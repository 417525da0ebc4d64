/* --skip-missing: decides where rows can be left out without misleading, and leaves them out. */
#pragma once

#include "client/cli/arguments.h"

/* missing_skip_problem() returns the harm that skipping an input's missing values would do, as the
 * words after "--skip-missing would", or NULL if there is none. */
const char *missing_skip_problem(const struct arguments *arguments, size_t input);

/* missing_drop() drops each row in which any array that skips missing values has one. Such arrays
 * are columns of one table. `arrays` has an entry for each input. It reports a failure. */
bool missing_drop(const struct arguments *arguments, struct array arrays[OPERATION_MAX_INPUTS]);
