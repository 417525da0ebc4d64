/* The command `share`, which makes a buffer of a client's memfd. No request can name that buffer
 * before the reply, so a `share` waits for capacity and for the driver outside its inbox. */
#pragma once

#include "daemon/server/task.h"

extern const struct handler share_handler;

/* The loop calls share_start_attaching() on each turn. It passes waiting requests to the driver as
 * capacity allows, and returns true if any stopped waiting. */
bool share_start_attaching(struct server *server);
/* share_drop_waiting() ends a closed client's requests that have not reached the driver. */
void share_drop_waiting(struct client *client);
