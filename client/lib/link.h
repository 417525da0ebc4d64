/* What the two doors have in common. A link carries each request to the daemon once and brings
 * back its reply. Once it has ended, it stays ended. */
#ifndef LIB_LINK_H
#define LIB_LINK_H

#include <sys/uio.h>

#include "proto/error.h"

/* A daemon welcomes a client from memory, so one that takes this long is stuck, or is no daemon. */
#define LINK_PATIENCE_MS 30000

/* It may outlive its link. All zeroes mean that the link ended before the reply came. */
struct link_reply {
    const char *bytes;
    size_t size;
    void *holder;
    void (*release)(void *holder);
};

static inline void link_reply_free(const struct link_reply *reply) {
    if (reply->holder)
        reply->release(reply->holder);
}

static inline bool link_timed_out(struct error *error) {
    return FAIL(error, VKM_NO_DAEMON, "the daemon did not answer in %d ms", LINK_PATIENCE_MS);
}

#endif
