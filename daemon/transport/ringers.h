/* Threads that ring bells. Waking a client takes several times as long as all the loop's other work
 * on a small job, so with many asleep the loop would do little else. */
#ifndef TRANSPORT_RINGERS_H
#define TRANSPORT_RINGERS_H

#include <stdbool.h>
#include <stdint.h>

#include "proto/error.h"

struct ringers;

/* After a bell, a thread spins for `spin_ns` in case of another. */
struct ringers *ringers_create(unsigned threads, uint64_t spin_ns, struct error *error);
/* Takes NULL. */
void ringers_destroy(struct ringers *ringers);

/* Sends one bell on a socket that does not block, now or soon. Only one thread may call this.
 * `among_many` says that it is worth waking a thread for. */
void ringers_ring(struct ringers *ringers, int socket, bool among_many);
/* Blocks until the bells asked for so far have been sent, so that the socket can be closed. */
void ringers_flush(struct ringers *ringers, int socket);

#endif
