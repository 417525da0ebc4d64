/* The commands on a user's named buffers: `publish`, `open`, `remove` and `list`. */
#pragma once

#include "daemon/server/task.h"

extern const struct handler publish_handler, open_handler, remove_handler, list_handler;
