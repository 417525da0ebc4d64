/* A connection that carries each request to the daemon once and brings back its reply. It knows
 * nothing of what the messages say. Once it has ended, it stays ended. */
#ifndef LIB_LINK_H
#define LIB_LINK_H

#include <sys/uio.h>

#include "proto/error.h"

struct link;

struct link_reply {
    const void *bytes;
    size_t size;
    void *holder; /* NULL when the link ended before the reply came */
};

/* Called exactly once for each request that link_send() accepts, from any thread but never from
 * within link_send(). It owns the reply, and must not block or call the link. */
typedef void link_answer(void *token, struct link_reply reply);

/* `address` is a daemon's directory or a URL. */
struct link *link_open(const char *address, link_answer *answer, struct error *error);
/* Every request has been answered when this returns. NULL is allowed. */
void link_close(struct link *link);

/* Copies the parts into one request and starts it, without blocking. */
bool link_send(struct link *link, const struct iovec *parts, size_t count, void *token,
               struct error *error);
/* A reply may outlive its link. */
void link_reply_free(struct link_reply *reply);

/* Whether this process is a fork of the one that opened the link. If so, nothing of the link may be
 * touched. */
bool link_inherited(const struct link *link);

#endif
