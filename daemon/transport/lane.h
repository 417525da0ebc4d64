/* The door lane.sock: messages through shared memory. docs/user/lane.md describes the exchange. */
#ifndef TRANSPORT_LANE_H
#define TRANSPORT_LANE_H

#include "daemon/directory.h"
#include "daemon/server/server.h"

struct lanes;

/* The directory is claimed. Sets *lanes even when it fails, since the loop may by then
 * hold handles of it. */
bool lanes_open(struct lanes **lanes, uv_loop_t *loop, struct server *core,
                struct directory *directory, struct error *error);

/* Whether every reply so far is in its client's ring, where it outlasts the daemon. */
bool lanes_are_flushed(const struct lanes *lanes);

/* Closes every client; the core must hold no exchange. */
void lanes_close(struct lanes *lanes);
/* Once the loop has ended. This and lanes_close() take NULL. */
void lanes_destroy(struct lanes *lanes);

#endif
