/* Withdrawing a `run` before it begins: by the command `cancel`, or at its deadline. */
#pragma once

#include "daemon/server/task.h"

extern const struct handler cancel_handler;

/* cancel_expired() withdraws the tasks whose deadlines have passed, and is true if there were any.
 */
bool cancel_expired(struct server *server);
