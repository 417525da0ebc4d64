/* The door rpc.sock: nng's REQ/REP. */
#ifndef TRANSPORT_NNG_H
#define TRANSPORT_NNG_H

#include "daemon/directory.h"
#include "daemon/server/server.h"

struct rpc;

const char *rpc_nng_release(void);

/* Listens in a directory that has been claimed. Sets *rpc even when it fails, since the loop may by
 * then hold handles of it. */
bool rpc_open(struct rpc **rpc, uv_loop_t *loop, struct server *core, struct directory *directory,
              struct error *error);

/* Whether the clients have had time to take the replies sent so far. */
bool rpc_is_flushed(const struct rpc *rpc);

/* Closes every client; the core must hold no exchange. */
void rpc_close(struct rpc *rpc);
/* Once the loop has ended. This and rpc_close() take NULL. */
void rpc_destroy(struct rpc *rpc);

#endif
