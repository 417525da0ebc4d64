/* The table of commands that are not operations, and the lookup of any command by its name. */
#pragma once

#include "client/cli/flags.h"

/* The table ends with an entry whose name is NULL. */
extern const struct admin_command admin_commands[];

/* command_find() sets either *operation or *admin to the command of that name, or returns false. */
bool command_find(const char *word, const struct operation **operation,
                  const struct admin_command **admin);
