#include "client/lib/queueing.h"

#include <sys/param.h>

#include "client/lib/call.h"
#include "client/lib/job.h"
#include "client/lib/wait.h"

/* A connection takes this part of its user's queue, since the user may have many. */
#define QUEUE_SHARES 1024
#define QUEUE_BYTES_EACH (UINT64_C(64) << 20)
/* A job comes with requests that free its arrays. */
#define REQUESTS_EACH 4

unsigned queueing_depth(const vkm_client *client) {
    uint64_t share =
        MIN(client->user_queue / QUEUE_SHARES, client->user_queue_bytes / QUEUE_BYTES_EACH);
    return (unsigned)MIN(share, client->max_in_flight / REQUESTS_EACH);
}

vkm_status queueing_submit(vkm_client *client, const vkm_step *steps, size_t count,
                           struct queued_request *request) {
    struct error error;
    if (!client_usable(client, &error))
        return conclude(false, &error);
    uint64_t lull = temporaries_lull(client);
    vkm_status status = job_begin(client, steps, count, NULL, false, &request->job);
    if (status == VKM_OK) {
        request->id = request->job->call->id;
        request->had_all_memory = lull && lull == temporaries_lull(client);
    }
    return status;
}

vkm_status queueing_fence(vkm_client *client, uint64_t id, uint64_t *fence) {
    *fence = id;
    if (!client->lane)
        return VKM_OK;
    struct error error;
    struct packet packet;
    packet_begin(&packet, "hello", 0);
    struct call *call = call_start(client, &packet, &error);
    if (!call)
        return conclude(false, &error);
    *fence = call->id;
    call_free(call);
    return VKM_OK;
}

struct awaited {
    const struct inbox *inbox;
    uint64_t id;
};

static bool is_answered(const void *subject) {
    const struct awaited *awaited = subject;
    const struct call *call = TAILQ_FIRST(&awaited->inbox->calls);
    while (call && call->id < awaited->id)
        call = TAILQ_NEXT(call, entry);
    return !call || call->id != awaited->id;
}

vkm_status queueing_await(vkm_client *client, uint64_t id, int timeout_ms) {
    struct error error;
    if (!client_usable(client, &error))
        return conclude(false, &error);
    pthread_mutex_lock(&client->lock);
    bool answered =
        wait_for_daemon(client, is_answered, &(struct awaited){&client->inbox, id}, timeout_ms);
    pthread_mutex_unlock(&client->lock);
    return answered ? VKM_OK : VKM_PENDING;
}
