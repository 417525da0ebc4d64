/* The command `run`, which runs a program's steps on the device, and `describe`, which only plans
 * them. */
#pragma once

#include "daemon/server/task.h"

extern const struct handler run_handler, describe_handler;
