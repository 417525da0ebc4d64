/* The table from which the server dispatches commands. */
#pragma once

#include "daemon/server/task.h"

extern const struct handler *const command_handlers[];
