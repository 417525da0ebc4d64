/* How the threads that share a client wait. Through nng, its threads bring the replies. On the lane
 * one of the waiters does, for all: it is the driver until its own wait ends, and then another
 * takes over. Everything here needs the client's lock, and a wait releases it meanwhile. */
#ifndef LIB_WAIT_H
#define LIB_WAIT_H

#include "client/lib/client.h"

/* Any thread may ask it, with the lock held. */
typedef bool wait_condition(const void *subject);

/* For what the daemon brings about, or the link's end. A negative time is for ever. Returns whether
 * the condition holds. */
bool wait_for_daemon(vkm_client *client, wait_condition *holds, const void *subject,
                     int timeout_ms);
/* For what another thread brings about. Such a waiter never drives, as no bell would wake it. */
void wait_for_thread(vkm_client *client, wait_condition *holds, const void *subject);

/* After a change that a waiter or the poll descriptor may depend on. */
void wait_announce(vkm_client *client);
/* Takes the replies that the lane holds, and announces them. */
void wait_receive(vkm_client *client);

#endif
