/* The descriptor that vkm_poll_fd() gives. Until someone asks for it, there is none to keep up. */
#ifndef LIB_BEACON_H
#define LIB_BEACON_H

#include <vkmill.h>

#include "proto/error.h"

/* A descriptor of 0 is not open. */
struct beacon {
    int event;        /* an eventfd, readable while an answer waits to be collected */
    int epoll;        /* on the lane: that, and the socket while a job has no answer yet */
    uint64_t answers; /* the inbox's, at the latest update */
    bool lit;
    bool watching;
};

/* These two need the client's lock. The first gives -1 if it fails. The second brings an open
 * descriptor up to date, and may answer calls in doing so. */
int beacon_open(vkm_client *client, struct error *error);
void beacon_update(vkm_client *client);

void beacon_close(struct beacon *beacon);

#endif
