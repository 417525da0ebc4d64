/* Turns the words of a command line into a struct arguments. */
#pragma once

#include "client/cli/arguments.h"

/* parser_run() parses and checks the command line, and fails on a mistake of usage. It keeps
 * pointers into argv, and moves an admin command's names to the start of argv + 1. */
bool parser_run(int argc, char **argv, struct arguments *arguments, struct error *error);
