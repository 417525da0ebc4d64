/* The command `run`, which runs a program's steps on the device, and `describe`, which only plans
 * them. */
#ifndef SERVER_COMMANDS_RUN_H
#define SERVER_COMMANDS_RUN_H

#include "daemon/server/task.h"

extern const struct handler run_handler, describe_handler;

#endif
