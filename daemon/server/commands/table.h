/* The table from which the server dispatches commands. */
#ifndef SERVER_COMMANDS_TABLE_H
#define SERVER_COMMANDS_TABLE_H

#include "daemon/server/task.h"

extern const struct handler *const command_handlers[];

#endif
