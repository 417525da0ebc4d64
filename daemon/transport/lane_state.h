/* What the lane's files share. lane_listener.c has the listener, lane.c a connection's
 * socket, and lane_rings.c its messages. */
#ifndef TRANSPORT_LANE_STATE_H
#define TRANSPORT_LANE_STATE_H

#include <sys/socket.h>

#include "daemon/core/spares.h"
#include "daemon/transport/lane.h"
#include "daemon/transport/ringers.h"
#include "proto/ring.h"

/* One client's connection. */
struct lane {
    struct lanes *lanes;
    struct client *client;      /* NULL after the end */
    struct lane_memory *memory; /* NULL before the greeting */
    struct ring_end ring;
    const char *fault;    /* why it is to be closed at the next poll */
    uint32_t wants;       /* the bell that it last asked for, if it has been quiet since */
    uint32_t spin_ns;     /* the advice that it was last given */
    uint32_t unpublished; /* LANE_WANTS_DATA for what was written, and _ROOM for what was read */
    uint64_t news_at;
    bool watched;
    TAILQ_ENTRY(lane) watch_link;

    struct call *incoming;       /* a request of which only a part has come */
    STAILQ_HEAD(, call) backlog; /* replies that the ring has no room for */
    unsigned calls;              /* that the core holds */

    LIST_ENTRY(lane) link;
    int socket;
    struct ucred peer;
    uv_poll_t socket_poll;
    uv_work_t closing;
    bool socket_closed;
    int descriptors[LANE_MAX_DESCRIPTORS]; /* the oldest first; -1 for one that was lost */
    unsigned descriptor_count;
};

struct lanes {
    struct poller poller; /* first, for its callbacks */
    struct server *core;
    uv_loop_t *loop;
    LIST_HEAD(, lane) all;
    TAILQ_HEAD(, lane) watched; /* whose rings are polled; the rest ring a bell */
    unsigned cores;
    unsigned crowd, spinners; /* the lanes that are busy, and those of them advised to spin */
    struct ringers *ringers;
    bool unpublished;

    int listener;
    bool listener_was_passed; /* and so outlasts the daemon */
    int spare_descriptor;     /* held back for refusing a client when there is no other; or -1 */
    bool has_run_short;       /* of descriptors, which is logged once */
    uv_poll_t listener_poll;
    uv_timer_t pause;
    struct spares spare_calls;
};

/* lane.c */
/* Takes over a socket that was just accepted. */
void lane_open(struct lanes *lanes, int socket);
/* Likewise, but only to send the client this error. */
void lane_refuse(struct lanes *lanes, int socket, const struct error *error);
void lane_close(struct lane *lane);
/* Frees a closed lane once nothing refers to it. */
void lane_release(struct lane *lane);
/* The next descriptor that the client sent, or -1. The caller passes it to
 * lanes_close_descriptor().
 */
int lane_take_descriptor(struct lane *lane);
void lanes_close_descriptor(const struct lanes *lanes, int descriptor);

/* lane_rings.c */
bool lanes_start_polling(struct lanes *lanes, struct error *error);
void lane_watch(struct lane *lane);
/* Stops watching it, and drops the messages that are on their way. */
void lane_drop_messages(struct lane *lane);

#endif
