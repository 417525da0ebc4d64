/* Takes the value of one flag into the arguments. */
#ifndef CLI_VALUES_H
#define CLI_VALUES_H

#include "client/cli/arguments.h"

/* `value` is "" for a flag that takes none. Messages leave the flag's name to the caller. */
bool value_apply(const struct flag *flag, const char *value, struct arguments *arguments,
                 struct error *error);

#endif
