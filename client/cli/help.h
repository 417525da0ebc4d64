/* --help. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "client/cli/arguments.h"

/* Prints the help of the command, or of the whole program if there is none. */
void help_print(const struct arguments *arguments);

#endif
