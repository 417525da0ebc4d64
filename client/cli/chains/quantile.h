/* `vkmill quantile`, which sorts and then interpolates as NumPy's linear method does. */
#pragma once

#include "client/cli/flags.h"

extern const struct chain_command quantile_command;
