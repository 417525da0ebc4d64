/* A client's inbox, in which its tasks are performed one at a time, in the order of their
 * admission. */
#pragma once

#include "daemon/server/client.h"

/* inbox_advance() performs the client's tasks until one has to wait. It returns true if any task
 * left the inbox. */
bool inbox_advance(struct client *client);
