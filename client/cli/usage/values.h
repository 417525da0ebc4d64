/* Parses the value of one flag. */
#pragma once

#include "client/cli/arguments.h"

/* value_apply() parses `value`, which is "" for a flag that takes none, into the arguments. The
 * caller adds the flag's name to an error. */
bool value_apply(const struct flag *flag, const char *value, struct arguments *arguments,
                 struct error *error);
