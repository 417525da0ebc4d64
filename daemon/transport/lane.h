/* The lane: the transport that carries messages through rings in shared memory, for clients of
 * lane.sock. docs/user/lane.md describes the exchange. Only the loop's thread may use it. */
#pragma once

#include "daemon/base/directory.h"
#include "daemon/server/loop.h"

struct lanes;

/* Listens in a claimed directory. Sets *lanes even when it fails, since the loop may by then hold
 * its handles. */
bool lanes_open(struct lanes **lanes, uv_loop_t *loop, struct server *server,
                struct directory *directory, struct error *error);

/* True if every reply so far is in its client's ring, where it outlasts the daemon. */
bool lanes_are_flushed(const struct lanes *lanes);

/* Closes every connection. The server must hold no exchange. Accepts NULL. */
void lanes_close(struct lanes *lanes);
/* Frees the transport once the loop has ended. Accepts NULL. */
void lanes_destroy(struct lanes *lanes);
