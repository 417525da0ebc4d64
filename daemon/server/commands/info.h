/* The commands about the daemon itself: `hello`, `status` and `stop`. */
#ifndef SERVER_COMMANDS_INFO_H
#define SERVER_COMMANDS_INFO_H

#include "daemon/server/task.h"

extern const struct handler hello_handler, status_handler, stop_handler;

#endif
