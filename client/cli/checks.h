/* Whether a command's words make sense together. */
#ifndef CLI_CHECKS_H
#define CLI_CHECKS_H

#include "client/cli/arguments.h"

/* `seen` tells which of the flags were given. Also fills in the inputs and outputs that were left
 * to their defaults. */
bool checks_pass(struct arguments *arguments, const struct flags *flags, const bool seen[],
                 struct error *error);

#endif
