/* Withdrawing a job: by the command `cancel`, at its deadline, or because its client has gone. A
 * job that has begun can stop between its slices and phases, unless an array would be left half
 * written. */
#pragma once

#include "daemon/server/task.h"

extern const struct handler cancel_handler;

/* cancel_expired() withdraws the tasks whose deadlines have passed, and is true if there were any.
 */
bool cancel_expired(struct server *server);
/* cancel_all() withdraws the queued jobs of a client that has gone. */
void cancel_all(struct client *client);
