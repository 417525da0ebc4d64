/* The `prepare` command, which gives a connection's program a number for its later runs. */
#pragma once

#include "daemon/server/task.h"

extern const struct handler prepare_handler;
