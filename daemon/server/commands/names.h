/* The commands on a user's named buffers: `publish`, `open`, `remove` and `list`. */
#ifndef SERVER_COMMANDS_NAMES_H
#define SERVER_COMMANDS_NAMES_H

#include "daemon/server/task.h"

extern const struct handler publish_handler, open_handler, remove_handler, list_handler;

#endif
