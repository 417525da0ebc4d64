/* Waker threads, which ring sleeping clients' doorbells. Waking a client takes several times as
 * long as all the loop's other work on a small job, so the loop would otherwise do little else. */
#pragma once

#include <stdint.h>

#include "proto/error.h"

struct wakers;

/* Starts the threads. After a doorbell, each spins for `spin_ns` in case another follows. */
struct wakers *wakers_create(unsigned threads, uint64_t spin_ns, struct error *error);
/* Accepts NULL. */
void wakers_destroy(struct wakers *wakers);

/* Sends one doorbell on a non-blocking socket, now or soon. Only one thread may call this. It wakes
 * a sleeping waker thread only if `among_many` is true, and otherwise sends the byte itself. */
void wakers_ring(struct wakers *wakers, int socket, bool among_many);
/* Blocks until the doorbells requested so far have been sent, so that the socket can be closed. */
void wakers_flush(struct wakers *wakers, int socket);
