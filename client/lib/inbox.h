/* A client's calls in flight, and what their answers change. Everything here needs the client's
 * lock. */
#ifndef LIB_INBOX_H
#define LIB_INBOX_H

#include <msgpack.h>
#include <sys/queue.h>
#include <vkmill.h>

#include "client/lib/link.h"

struct call {
    vkm_client *client;
    uint64_t id;
    uint64_t bytes; /* its share of the inbox's `bytes` */
    bool is_cancel;
    bool has_file;
    bool seen; /* its owner knows that it has been answered */
    msgpack_unpacked parsed;

    /* Guarded by the client's lock. */
    TAILQ_ENTRY(call) entry;
    struct link_reply reply;
    struct region *region; /* of staging, which the daemon may use until it answers */
    bool answered;
    bool abandoned; /* its answer frees it */
    bool pollable;  /* it counts in `awaited`, and once answered in `uncollected` */
};

struct inbox {
    TAILQ_HEAD(, call) calls; /* unanswered, oldest first */
    /* Among those. Requests and cancels have a limit each. */
    uint64_t requests;
    uint64_t cancels;
    uint64_t files;
    uint64_t bytes;
    uint64_t awaited; /* jobs that someone may wait for */

    uint64_t uncollected; /* jobs that have an answer, which no one has asked for */
    uint64_t answers;     /* that have ever counted in that */
};

/* Of a call that has been sent. */
void inbox_add(struct call *call);
void inbox_answer(struct call *call, struct link_reply reply);
/* Answers the calls whose replies the lane holds, and all the others if it has ended. */
void inbox_receive(vkm_client *client);

/* Takes the call out of the poll descriptor's counts for good. */
void inbox_collect(struct call *call);
/* Frees the call, at once or when it is answered. */
void inbox_abandon(struct call *call);

#endif
