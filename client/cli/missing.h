/* --skip-missing: where rows can be left out without misleading, and leaving them out. */
#ifndef CLI_MISSING_H
#define CLI_MISSING_H

#include "client/cli/arguments.h"

/* Why the command cannot skip the missing values of that input, as the end of a sentence; NULL if
 * it can. */
const char *missing_obstacle(const struct arguments *arguments, size_t input);

/* Drops each row in which any of the arrays that skip missing values has one. They are columns of
 * one table, or there is only one. `arrays` has an entry for each input. Reports a failure. */
bool missing_drop(const struct arguments *arguments, struct array arrays[OPERATION_MAX_INPUTS]);

#endif
