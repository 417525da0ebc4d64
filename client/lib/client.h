/* A client's state, and how a public call begins and ends. */
#ifndef LIB_CLIENT_H
#define LIB_CLIENT_H

#include <pthread.h>
#include <sys/queue.h>
#include <vkmill.h>

#include "client/lib/link.h"

struct vkm_client {
    struct link *link;
    /* The daemon's limits, fixed once connected. */
    uint64_t max_message_bytes;
    uint64_t max_in_flight;

    /* Held from the wait for room until the request is sent, so that ids have no gaps and small
     * requests cannot starve a large one. Taken before `lock`. */
    pthread_mutex_t send_lock;
    uint64_t last_id;

    pthread_mutex_t lock; /* guards the rest, and the state of every call */
    pthread_cond_t room;
    uint64_t in_flight;
    uint64_t bytes_in_flight;
    uint64_t uncollected; /* answered jobs; `poll_fd` is readable while there are any */
    int poll_fd;          /* -1 until someone asks for it */
    LIST_HEAD(, vkm_buffer) buffers;
    LIST_HEAD(, vkm_job) jobs;
};

/* Refuses a client that is NULL or inherited through fork(). */
bool client_usable(const vkm_client *client, struct error *error);

/* Refuses a NULL argument by name. */
static inline bool require(const void *pointer, const char *name, struct error *error) {
    return pointer || FAIL(error, VKM_BAD_ARGUMENT, "%s is NULL", name);
}

/* calloc() that explains its failure. */
void *allocate(size_t count, size_t size, struct error *error);

/* A public call's status. A failure becomes the thread's last error. */
vkm_status conclude(bool succeeded, const struct error *error);

#endif
