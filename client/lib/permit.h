/* A permit lets one thread stop the blocking calls that other threads make for it. No signal ends a
 * call of this library, so Python makes such calls in threads, and leaves those behind at Ctrl-C.
 * These functions are not part of the shared library's interface. */
#ifndef LIB_PERMIT_H
#define LIB_PERMIT_H

#include <pthread.h>
#include <stdatomic.h>

#include "proto/error.h"

/* Any threads may use it. Its owner keeps it for as long as a thread has adopted it. */
struct permit {
    atomic_bool is_revoked;
    pthread_rwlock_t writers; /* read-locked by each thread that is writing the caller's memory */
};

void permit_init(struct permit *permit);
void permit_destroy(struct permit *permit);

/* permit_adopt() makes this thread's calls depend on the permit, or with NULL on none. It returns
 * the permit that the thread had before. */
struct permit *permit_adopt(struct permit *permit);
/* Once permit_revoke() has returned, the permit's threads download nothing more into the caller's
 * memory, and queue no more requests that change a buffer or a name. Their calls fail with
 * VKM_CANCELLED instead. What they have queued already takes effect before any later request. */
void permit_revoke(struct permit *permit);

/* permit_check() fails if this thread's permit is revoked. */
bool permit_check(struct error *error);
/* permit_begin_write() checks likewise. If it succeeds, a revocation waits for
 * permit_end_write(). */
bool permit_begin_write(struct error *error);
void permit_end_write(void);

#endif
