/* What the two transports have in common. A transport carries each request to the daemon once, and
 * brings back its reply, without reading either. Once it has ended, it stays ended. */
#pragma once

#include <sys/uio.h>

#include "proto/error.h"
#include "proto/prepared.h"

/* A daemon welcomes a client from memory, so one that takes this long is stuck, or is no daemon. */
#define DAEMON_TIMEOUT_MS 30000

/* The bytes of a reply, which their receiver frees, and which may outlive the transport. A zeroed
 * struct means that the transport ended before the reply came. */
struct raw_reply {
    const char *bytes; /* NULL if the reply is in `short_bytes` */
    size_t size;
    void *allocation;
    void (*release)(void *allocation);
    char short_bytes[sizeof(struct prepared_success)];
};

static inline const char *raw_reply_bytes(const struct raw_reply *reply) {
    return reply->bytes ? reply->bytes : reply->short_bytes;
}

static inline void raw_reply_free(const struct raw_reply *reply) {
    if (reply->allocation)
        reply->release(reply->allocation);
}

static inline bool fail_with_timeout(struct error *error) {
    return FAIL(error, VKM_NO_DAEMON, "the daemon did not answer in %d ms", DAEMON_TIMEOUT_MS);
}
