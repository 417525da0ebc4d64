/* The link through a URL: an nng REQ socket, whose own threads bring the replies. */
#ifndef LIB_LINK_NNG_H
#define LIB_LINK_NNG_H

#include "client/lib/link.h"

struct rpc;

/* Called exactly once for each request that rpc_send() accepts, from any thread but never from
 * within rpc_send(). It owns the reply, and must not call the link. */
typedef void rpc_answer(void *token, struct link_reply reply);

struct rpc *rpc_open(const char *url, rpc_answer *answer, struct error *error);
/* Every request has been answered when this returns. NULL is allowed. */
void rpc_close(struct rpc *link);

/* Copies the parts into one request and starts it, without blocking. */
bool rpc_send(struct rpc *link, const struct iovec *parts, size_t count, void *token,
              struct error *error);

#endif
