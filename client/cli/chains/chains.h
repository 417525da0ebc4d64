/* The commands that compute arrays: the daemon's operations, and the chain commands, each of which
 * this program builds from several of those. */
#pragma once

#include "client/cli/flags.h"

/* computing_command() returns a command's description, in the order of the help. It returns NULL
 * past the last. A chain command takes the place of an operation that has its name. */
const struct operation *computing_command(size_t index);

/* chain_command_find() returns the chain command of that name, or NULL. */
const struct chain_command *chain_command_find(const char *name);
