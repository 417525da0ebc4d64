/* One request and its reply. A client's calls take effect in the order of their starts, and stay
 * within the daemon's limits. A call belongs to one thread at a time. */
#ifndef LIB_CALL_H
#define LIB_CALL_H

#include "client/lib/client.h"
#include "client/lib/packet.h"
#include "proto/unpack.h"

struct call;

/* Blocks until there is room in flight, then sends the packet. Frees the packet either way. */
struct call *call_start(vkm_client *client, struct packet *packet, struct error *error);
/* Whether the reply, or the connection's end, came in time. A negative time is for ever. */
bool call_wait(struct call *call, int timeout_ms);
/* Waits, and gives the reply if its status is ok; the call owns it. Ask once. A NULL call gives
 * NULL and leaves `error` as call_start() set it. */
const msgpack_object *call_reply(struct call *call, struct error *error);
/* Does not wait: a reply that is still to come is dropped. NULL is allowed. */
void call_free(struct call *call);

/* For link_open(). */
link_answer call_answer;

#endif
