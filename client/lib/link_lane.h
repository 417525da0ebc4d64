/* The link through a directory: two rings in shared memory. It has no thread, so replies arrive
 * only while some caller asks for them. Once it is open, every call needs one lock, the owner's. */
#ifndef LIB_LINK_LANE_H
#define LIB_LINK_LANE_H

#include <pthread.h>
#include <stdint.h>

#include "client/lib/link.h"

struct lane;

/* Requests may be written at once, so that the first shares the greeting's round trip, but nothing
 * may wait on the lane before lane_await_welcome(). */
struct lane *lane_open(const char *dir, struct error *error);
bool lane_await_welcome(struct lane *lane, struct error *error);
/* NULL is allowed. */
void lane_close(struct lane *lane);

/* Why the link has ended, or NULL. */
const char *lane_ended(const struct lane *lane);
/* Only the first cause is kept, and it is not copied. */
void lane_end(struct lane *lane, const char *cause);

/* Sends the descriptor that the next request takes. */
bool lane_pass(struct lane *lane, int file, struct error *error);
/* Writes what there is room for and takes it off the parts. True once they are all empty. */
bool lane_write(struct lane *lane, struct iovec *parts, size_t count);
bool lane_has_room(struct lane *lane);

/* Gives the next whole reply, even after the daemon has hung up. Call it until there is none. */
bool lane_read(struct lane *lane, struct link_reply *reply);
/* After that, waits for more to read, for room if a write lacks it, or for the link's end, with the
 * lock released. It may return early. Only one thread at a time may do this. */
void lane_wait(struct lane *lane, pthread_mutex_t *lock, int64_t deadline);
/* For a caller that will not wait: notices a dead daemon, with a system call only now and then.
 * Call lane_read() afterwards. */
void lane_check(struct lane *lane);

/* While it is watched, the socket is readable whenever there is more to read or the link has ended,
 * and lane_check() clears it. Call lane_read() after starting to watch. */
void lane_watch(struct lane *lane, bool watched);
int lane_descriptor(const struct lane *lane);

#endif
