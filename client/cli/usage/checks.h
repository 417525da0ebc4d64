/* Checks that a command's flags and inputs make sense together. */
#pragma once

#include "client/cli/arguments.h"

/* checks_pass() checks the parsed arguments, and fills in their traits and the default inputs and
 * outputs. `seen` has an entry for each flag, which is true if the flag was given. */
bool checks_pass(struct arguments *arguments, const struct flags *flags, const bool seen[],
                 struct error *error);
