/* The commands about the daemon itself: `hello`, `status` and `stop`. */
#pragma once

#include "daemon/server/task.h"

extern const struct handler hello_handler, status_handler, stop_handler;
