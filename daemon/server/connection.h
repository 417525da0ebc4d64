/* The functions with which a transport opens and closes a client's connection, on the event loop.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "proto/error.h"

struct client;
struct server;

/* client_open() returns NULL if a quota refuses the connection or host memory runs out. */
struct client *client_open(struct server *server, uid_t uid, struct error *error);
/* After client_close(), the transport may not use the client again. The client's exchanges still
 * end as usual, at once or later. */
void client_close(struct client *client);

/* client_hold_bytes() counts bytes of messages that the transport holds for the client, until they
 * are released or the client closes. It returns false if the user is so far past the quota that the
 * transport should end the connection. */
bool client_hold_bytes(struct client *client, uint64_t bytes);
void client_release_bytes(struct client *client, uint64_t bytes);
