/* The transport for clients of rpc.sock: nng's REQ/REP. Only the loop's thread may use it. */
#pragma once

#include "daemon/base/directory.h"
#include "daemon/server/loop.h"

struct rpc;

const char *rpc_nng_release(void);

/* Listens in a claimed directory. Sets *rpc even when it fails, since the loop may by then hold its
 * handles. */
bool rpc_open(struct rpc **rpc, uv_loop_t *loop, struct server *server, struct directory *directory,
              struct error *error);

/* True if the clients have had time to take the replies sent so far. */
bool rpc_is_flushed(const struct rpc *rpc);

/* Closes every connection. The server must hold no exchange. Accepts NULL. */
void rpc_close(struct rpc *rpc);
/* Frees the transport once the loop has ended. Accepts NULL. */
void rpc_destroy(struct rpc *rpc);
