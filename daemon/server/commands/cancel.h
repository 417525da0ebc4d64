/* Withdrawing a `run` before it begins: by the command `cancel`, or at its deadline. */
#ifndef SERVER_COMMANDS_CANCEL_H
#define SERVER_COMMANDS_CANCEL_H

#include "daemon/server/task.h"

extern const struct handler cancel_handler;

/* cancel_expired() withdraws the tasks whose deadlines have passed, and is true if there were any.
 */
bool cancel_expired(struct server *server);

#endif
