/* `vkmill group-by` and `vkmill unique`. Both sort the keys, and treat each run of equal keys as a
 * segment. */
#pragma once

#include "client/cli/flags.h"

extern const struct chain_command group_by_command, unique_command;
