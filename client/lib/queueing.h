/* For a binding whose calls return once their jobs are queued, as Python's do. These functions are
 * not part of the shared library's interface. */
#ifndef LIB_QUEUEING_H
#define LIB_QUEUEING_H

#include <stdbool.h>
#include <vkmill.h>

struct queued_request {
    vkm_job *job;
    uint64_t id;
    /* The client held no temporary buffer meanwhile, which could have left the job no memory. */
    bool had_all_memory;
};

/* How many jobs the client can leave unfinished, with no fear that the daemon finds the next one
 * too many or that libvkmill blocks. It is 0 where the daemon's limits are low. */
unsigned queueing_depth(const vkm_client *client);
/* vkm_submit(). */
vkm_status queueing_submit(vkm_client *client, const vkm_step *steps, size_t count,
                           struct queued_request *request);
/* Gives the id of a request that is answered once the daemon has queued or refused the job of `id`
 * and those before it. Through nng, whose replies keep no order, that is `id` itself. */
vkm_status queueing_fence(vkm_client *client, uint64_t id, uint64_t *fence);
/* VKM_OK once the request has its answer, and until then VKM_PENDING. Several threads may wait for
 * one request, and another may free its job meanwhile. */
vkm_status queueing_await(vkm_client *client, uint64_t id, int timeout_ms);

#endif
