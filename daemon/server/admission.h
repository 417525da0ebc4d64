/* Admission decides which of a client's requests are accepted, and in what order they join its
 * inbox. */
#pragma once

#include "daemon/server/exchange.h"

struct client;

/* A transport passes each request to client_receive(). The server ends the exchange, at once or
 * later. */
void client_receive(struct client *client, struct exchange *exchange);
