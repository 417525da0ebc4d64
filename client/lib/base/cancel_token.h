/* A cancel token lets one thread stop the blocking calls that other threads make for it. No signal
 * ends a call of this library, so Python makes such calls in threads, and cancels them at Ctrl-C.
 * These functions are not part of the shared library's interface. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "proto/error.h"

/* A token is thread-safe. Its owner keeps it alive for as long as any thread has adopted it. */
struct cancel_token {
    atomic_bool is_cancelled;
    pthread_rwlock_t writers; /* read-locked by each thread that is writing the caller's memory */
};

void cancel_token_init(struct cancel_token *token);
void cancel_token_destroy(struct cancel_token *token);

/* cancel_token_adopt() makes this thread's calls depend on the token, or with NULL on none. It
 * returns the token that the thread had before. */
struct cancel_token *cancel_token_adopt(struct cancel_token *token);
/* Once cancel_token_cancel() has returned, the token's threads download nothing more into the
 * caller's memory, and queue no more requests that change a buffer or a name. Their calls fail with
 * VKM_CANCELLED instead. What they have queued already takes effect before any later request. */
void cancel_token_cancel(struct cancel_token *token);

/* cancel_token_check() fails if this thread's token is cancelled. */
bool cancel_token_check(struct error *error);
/* cancel_token_begin_write() checks likewise. If it succeeds, cancel_token_cancel() waits until
 * this thread has called cancel_token_end_write(). */
bool cancel_token_begin_write(struct error *error);
void cancel_token_end_write(void);
