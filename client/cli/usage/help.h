/* Describes the commands and their flags, to people and to shells. */
#pragma once

#include "client/cli/arguments.h"

/* help_print() prints the help of the command, or of the whole program if none was given. */
void help_print(const struct arguments *arguments);

/* The scripts in packaging/completions run `vkmill __complete WORD...`. help_complete() prints what
 * the last word could become, one a line. It prints nothing where a file's name is wanted. */
#define COMPLETE_COMMAND "__complete"
void help_complete(int count, char **words);
