#include "client/lib/call.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/lib/envelope.h"
#include "client/lib/permit.h"
#include "client/lib/wait.h"
#include "proto/lane.h"

/* Of requests and their replies together: enough to keep the link full, and a bound on what one
 * client makes the daemon hold. */
#define MAX_BYTES_IN_FLIGHT (UINT64_C(64) << 20)

struct place {
    const struct queue *queue;
    uint64_t ticket;
};

static bool is_first(const void *subject) {
    const struct place *place = subject;
    return place->queue->serving == place->ticket;
}

/* The caller leaves the queue by raising `serving`. */
static void queue_up(vkm_client *client, struct queue *queue) {
    wait_for_thread(client, is_first, &(struct place){queue, queue->issued++});
}

static bool has_room_in_flight(const void *subject) {
    const struct call *call = subject;
    const struct inbox *inbox = &call->client->inbox;
    if (call->is_cancel)
        return inbox->cancels < call->client->max_in_flight;
    return inbox->requests < call->client->max_in_flight &&
           inbox->bytes + call->bytes <= MAX_BYTES_IN_FLIGHT &&
           inbox->files + call->has_file <= LANE_MAX_DESCRIPTORS;
}

static bool has_room_in_ring(const void *subject) {
    const vkm_client *client = subject;
    return lane_has_room(client->lane) || lane_ended(client->lane);
}

static bool send_on_lane(vkm_client *client, struct iovec *parts, size_t count, int file,
                         struct error *error) {
    struct lane *lane = client->lane;
    if (file && !lane_pass(lane, file, error) && !lane_ended(lane))
        return false;
    while (!lane_ended(lane)) {
        if (lane_write(lane, parts, count))
            return true;
        wait_for_daemon(client, has_room_in_ring, client, -1);
    }
    return FAIL(error, VKM_NO_DAEMON, "the connection to the daemon has ended: %s",
                lane_ended(lane));
}

/* An id is used only if its request is sent, as through nng the next one waits for it. A cancel
 * follows its job alone there, so it is no link in the chain. */
static bool send_next(struct call *call, const struct packet *packet, struct error *error) {
    vkm_client *client = call->client;
    call->id = client->last_id + 1;
    uint64_t after = call->is_cancel ? packet->cancels : client->last_in_chain;
    struct envelope envelope;
    envelope_write(&envelope, packet, call->id, client->lane ? 0 : after);
    struct lane_frame frame = {(uint32_t)(envelope.size + packet->size + packet->tail_size),
                               packet->file ? LANE_FRAME_DESCRIPTOR : 0};
    struct iovec parts[] = {{&frame, client->lane ? sizeof frame : 0},
                            {envelope.bytes, envelope.size},
                            {packet->bytes, packet->size},
                            {(void *)packet->tail, packet->tail_size}};
    const size_t count = sizeof parts / sizeof *parts;
    if (!(client->lane ? send_on_lane(client, parts, count, packet->file, error)
                       : rpc_send(client->rpc, parts, count, call, error)))
        return false;
    client->last_id = call->id;
    if (!call->is_cancel)
        client->last_in_chain = call->id;
    inbox_add(call);
    return true;
}

/* A limit that the daemon inherited from another program is the last cause that a user suspects. */
static bool explain_end(const vkm_client *client, struct error *error) {
    if (error->status == VKM_NO_DAEMON || error->status == VKM_STOPPING)
        error_blame_limits(error, client->daemon_limits);
    return false;
}

static bool send_in_turn(struct call *call, const struct packet *packet, struct error *error) {
    vkm_client *client = call->client;
    struct queue *for_room = call->is_cancel ? &client->cancel_queue : &client->request_queue;
    pthread_mutex_lock(&client->lock);
    /* Under the lock, so that a request that passes is queued ahead of the revoker's next one. */
    if (packet->needs_permit && !permit_check(error)) {
        pthread_mutex_unlock(&client->lock);
        return false;
    }
    queue_up(client, for_room);
    wait_for_daemon(client, has_room_in_flight, call, -1);
    queue_up(client, &client->link_queue);
    bool sent = send_next(call, packet, error) || explain_end(client, error);
    client->link_queue.serving++;
    for_room->serving++;
    wait_announce(client);
    pthread_mutex_unlock(&client->lock);
    return sent;
}

static struct call *make_call(vkm_client *client, const struct packet *packet,
                              struct error *error) {
    if (packet->out_of_memory) {
        error_set(error, VKM_NO_MEMORY, "no host memory to write a request");
        return NULL;
    }
    /* Requests with no keys of their own, such as `status` and `stop`, suit every release. */
    if (client->old_release[0] && packet->keys) {
        error_set(error, VKM_NO_DAEMON,
                  "the daemon's release, %s, is too old for this library; end it with `vkmill "
                  "stop`, or upgrade and restart its service",
                  client->old_release);
        return NULL;
    }
    size_t size = ENVELOPE_MAX_BYTES + packet->size + packet->tail_size;
    if (size > client->max_message_bytes) {
        error_set(error, VKM_TOO_LARGE, "a request of %zu bytes is past the limit of %" PRIu64,
                  size, client->max_message_bytes);
        return NULL;
    }
    struct call *call = allocate_unset(sizeof *call, error);
    if (call) {
        *call = (struct call){.client = client,
                              .bytes = packet->cancels ? 0 : size + packet->reply_bytes,
                              .is_cancel = packet->cancels != 0,
                              .has_file = packet->file != 0,
                              .pollable = packet->pollable};
    }
    return call;
}

struct call *call_start(vkm_client *client, struct packet *packet, struct error *error) {
    struct call *call = make_call(client, packet, error);
    if (call && !send_in_turn(call, packet, error)) {
        free(call);
        call = NULL;
    }
    packet_free(packet);
    return call;
}

void call_answer(void *token, struct link_reply reply) {
    struct call *call = token;
    vkm_client *client = call->client;
    pthread_mutex_lock(&client->lock);
    inbox_answer(call, reply);
    wait_announce(client);
    pthread_mutex_unlock(&client->lock);
}

static bool is_answered(const void *call) {
    return ((const struct call *)call)->answered;
}

bool call_wait(struct call *call, int timeout_ms) {
    vkm_client *client = call->client;
    if (call->seen)
        return true;
    pthread_mutex_lock(&client->lock);
    call->seen = wait_for_daemon(client, is_answered, call, timeout_ms);
    if (call->seen) {
        inbox_collect(call);
        wait_announce(client);
    }
    pthread_mutex_unlock(&client->lock);
    return call->seen;
}

const msgpack_object *call_reply(struct call *call, struct error *error) {
    if (!call)
        return NULL;
    call_wait(call, -1);
    if (!call->reply.holder) {
        const struct lane *lane = call->client->lane;
        error_set(error, VKM_NO_DAEMON, "the connection ended before the daemon answered%s%s",
                  lane ? ": " : "", lane ? lane_ended(lane) : "");
    } else if (envelope_open(&call->reply, call->id, &call->parsed, error)) {
        return &call->parsed.data;
    }
    explain_end(call->client, error);
    return NULL;
}

bool call_succeeded(struct call *call, struct error *error) {
    return call && call_wait(call, -1) &&
           (envelope_glance(&call->reply) == call->id || call_reply(call, error));
}

bool call_ask(vkm_client *client, struct packet *packet, struct error *error) {
    struct call *call = call_start(client, packet, error);
    bool succeeded = call_succeeded(call, error);
    call_free(call);
    return succeeded;
}

struct call *call_start_cancel(vkm_client *client, uint64_t id, struct error *error) {
    struct packet packet;
    packet_begin(&packet, "cancel", 1);
    pack_key_uint(&packet.packer, "job", id);
    packet.cancels = id;
    return call_start(client, &packet, error);
}

bool call_cancel(struct call *call, struct error *error) {
    vkm_client *client = call->client;
    pthread_mutex_lock(&client->lock);
    bool answered = call->answered;
    pthread_mutex_unlock(&client->lock);
    if (answered)
        return true;
    struct call *cancel = call_start_cancel(client, call->id, error);
    bool sent = cancel != NULL;
    call_free(cancel);
    return sent;
}

void call_free_with(vkm_client *client, struct call *call, struct region *region) {
    if (!call && !region)
        return;
    pthread_mutex_lock(&client->lock);
    if (call) {
        call->region = region;
        inbox_abandon(call);
        wait_announce(client);
    } else {
        regions_release(&client->staging.regions, region);
    }
    pthread_mutex_unlock(&client->lock);
}

void call_free(struct call *call) {
    if (call)
        call_free_with(call->client, call, NULL);
}

vkm_status vkm_poll_fd(vkm_client *client, int *fd) {
    struct error error;
    if (!client_usable(client, &error) || !require(fd, "fd", &error))
        return conclude(false, &error);
    pthread_mutex_lock(&client->lock);
    *fd = beacon_open(client, &error);
    wait_announce(client);
    pthread_mutex_unlock(&client->lock);
    return conclude(*fd >= 0, &error);
}
