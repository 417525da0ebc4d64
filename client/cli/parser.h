/* Turns the words of a command line into arguments. */
#ifndef CLI_PARSER_H
#define CLI_PARSER_H

#include "client/cli/arguments.h"

/* Fails on a mistake of usage. Keeps pointers into argv, and gathers the names at its start. */
bool parser_run(int argc, char **argv, struct arguments *arguments, struct error *error);

#endif
