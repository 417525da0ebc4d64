/* A client's state, and how a public call begins and ends. */
#ifndef LIB_CLIENT_H
#define LIB_CLIENT_H

#include <pthread.h>
#include <sys/queue.h>
#include <vkmill.h>

#include "client/lib/beacon.h"
#include "client/lib/inbox.h"
#include "client/lib/link_lane.h"
#include "client/lib/link_nng.h"
#include "client/lib/staging.h"
#include "client/lib/temporaries.h"

/* Threads that are served in the order in which they came. */
struct queue {
    uint64_t issued;
    uint64_t serving;
};

struct vkm_client {
    /* Fixed once connected. There is one link or the other. */
    unsigned generation; /* of the process that connected */
    struct lane *lane;
    struct rpc *rpc;
    uint64_t max_message_bytes;
    uint64_t max_in_flight;
    uint64_t user_queue, user_queue_bytes; /* limits that the user's connections share */
    char cpu_name[128];                    /* of the daemon's device; "" unless that is a CPU */
    char daemon_limits[128];               /* as `hello` gives them under "ulimits" */
    char old_release[32]; /* of the daemon; "" unless it is too old for this library */

    struct staging staging;
    struct temporaries temporaries;

    pthread_mutex_t lock; /* guards the lane, the rest, and the state of every call */
    /* For room in flight, so that small requests cannot starve a large one, and so that a cancel
     * does not wait behind the jobs that it is for. Then for the link, one message at a time. */
    struct queue request_queue;
    struct queue cancel_queue;
    struct queue link_queue;
    uint64_t last_id;
    uint64_t declared_buffers;
    uint64_t last_in_chain; /* what the next request through nng comes `after` */
    struct inbox inbox;
    struct beacon beacon;
    TAILQ_HEAD(, waiter) waiters;
    bool driven; /* a thread is waiting on the lane */
    LIST_HEAD(, vkm_buffer) buffers;
    LIST_HEAD(, vkm_job) jobs;
};

/* Whether this process is a fork of the one that connected. If so, nothing of the client may be
 * touched: its lock may be held, and its socket and rings are gone. */
static inline bool client_inherited(const vkm_client *client) {
    return client->generation != fork_generation;
}

/* Refuses a client that is NULL or inherited through fork(). */
bool client_usable(const vkm_client *client, struct error *error);

/* Refuses a NULL argument by name. */
static inline bool require(const void *pointer, const char *name, struct error *error) {
    return pointer || FAIL(error, VKM_BAD_ARGUMENT, "%s is NULL", name);
}

/* calloc() and malloc() that explain their failure. The second is for what every job needs, as
 * glibc's calloc() passes over the thread's cache. */
void *allocate(size_t count, size_t size, struct error *error);
void *allocate_unset(size_t size, struct error *error);

/* A public call's status. A failure becomes the thread's last error. */
vkm_status conclude(bool succeeded, const struct error *error);

#endif
