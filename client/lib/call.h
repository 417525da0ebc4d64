/* One request and its reply, through either door. A client's calls take effect in the order of
 * their starts, and stay within the daemon's limits. A call belongs to one thread at a time. */
#ifndef LIB_CALL_H
#define LIB_CALL_H

#include "client/lib/client.h"
#include "client/lib/packet.h"
#include "proto/unpack.h"

/* Blocks until there is room in flight, then sends the packet. Frees the packet either way. */
struct call *call_start(vkm_client *client, struct packet *packet, struct error *error);
/* Whether the reply, or the connection's end, came in time. A negative time is for ever. */
bool call_wait(struct call *call, int timeout_ms);
/* Waits, and gives the reply if its status is ok; the call owns it. Ask once. A NULL call gives
 * NULL and leaves `error` as call_start() set it. */
const msgpack_object *call_reply(struct call *call, struct error *error);
/* The same, and quicker, where the status is all that matters. */
bool call_succeeded(struct call *call, struct error *error);
/* A whole call of that kind, from its start to its freeing. */
bool call_ask(vkm_client *client, struct packet *packet, struct error *error);
/* call_start() for a `cancel` of the request with that id. */
struct call *call_start_cancel(vkm_client *client, uint64_t id, struct error *error);
/* Asks the daemon to withdraw the call, unless it has been answered. Does not wait. */
bool call_cancel(struct call *call, struct error *error);
/* Does not wait: a reply that is still to come is dropped, and only then is `region` released.
 * Both may be NULL. */
void call_free_with(vkm_client *client, struct call *call, struct region *region);
void call_free(struct call *call);

/* For rpc_open(). */
rpc_answer call_answer;

#endif
