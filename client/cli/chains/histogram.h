/* `vkmill histogram`: the operation of that name for integers, and NumPy's equal bins for floats.
 */
#pragma once

#include "client/cli/flags.h"

extern const struct chain_command histogram_command;
