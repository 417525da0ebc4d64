/* The transport for a directory, called the lane: two rings in shared memory, and a socket that
 * carries the greeting, descriptors and doorbells. A doorbell is one byte that wakes the other
 * side. The lane has no thread, so replies arrive only while some caller asks for them. */
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "client/lib/transport/transport.h"

/* The client's end of a lane. Once it is open, its owner guards every call with one lock. */
struct lane;

/* lane_open() connects and sends the greeting. Requests may be written at once, so that the first
 * shares the greeting's round trip, but no thread may wait before lane_await_welcome(). */
struct lane *lane_open(const char *dir, struct error *error);
/* lane_open_default() tries the user's directory, and then the system's. */
struct lane *lane_open_default(struct error *error);
/* lane_await_welcome() gives the daemon's answer to the greeting, which the lane owns. */
bool lane_await_welcome(struct lane *lane, struct raw_reply *welcome, struct error *error);
/* lane_close() frees the lane. NULL is allowed. */
void lane_close(struct lane *lane);

/* lane_ended() says why the lane has ended, or is NULL while it has not. */
const char *lane_ended(const struct lane *lane);
/* lane_end() ends the lane. It keeps only the first cause, and does not copy that. */
void lane_end(struct lane *lane, const char *cause);

/* lane_send_file() sends the descriptor that the next request takes. */
bool lane_send_file(struct lane *lane, int file, struct error *error);
/* lane_write() writes as much as the ring has space for, and takes that off the parts. It is true
 * once they are all empty. */
bool lane_write(struct lane *lane, struct iovec *parts, size_t count);
bool lane_has_space(struct lane *lane);

/* lane_read() gives the next whole reply, even after a hang-up. Call it until there is none. */
bool lane_read(struct lane *lane, struct raw_reply *reply);
/* After lane_read() has failed, lane_wait() releases the lock and waits for more to read, for space
 * if a write lacks it, or for the lane's end. It may return early. Only one thread may wait. */
void lane_wait(struct lane *lane, pthread_mutex_t *lock, int64_t deadline);
/* lane_check() notices a dead daemon for a caller that will not wait. It makes a system call only
 * now and then. Call lane_read() afterwards. */
void lane_check(struct lane *lane);

/* While the caller's event loop watches the lane, its socket is readable whenever there is more to
 * read or the lane has ended, until lane_check() clears it. Call lane_read() after starting to
 * watch. */
void lane_watch(struct lane *lane, bool in_event_loop);
int lane_socket(const struct lane *lane);
