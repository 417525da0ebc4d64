/* The commands `lock` and `unlock`, by which a user's clients choose who builds a buffer. */
#pragma once

#include "daemon/server/task.h"

extern const struct handler lock_handler, unlock_handler;

/* locks_release_all() releases the locks of a client that is closing. */
void locks_release_all(struct client *client);
