#include "client/lib/call.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <time.h>

#include "proto/bounds.h"

/* Of requests and their replies together: enough to keep the socket full, and a bound on what one
 * client makes the daemon hold. */
#define MAX_BYTES_IN_FLIGHT (UINT64_C(64) << 20)
#define NS_PER_MS 1000000
#define NS_PER_SECOND 1000000000

struct call {
    vkm_client *client;
    uint64_t id;
    uint64_t bytes; /* its share of `bytes_in_flight` */
    msgpack_unpacked parsed;

    /* Guarded by the client's lock. */
    pthread_cond_t arrival;
    struct link_reply reply;
    bool answered;
    bool abandoned; /* call_answer() frees it */
    bool pollable;  /* once answered, it counts in `uncollected` */
};

/* The keys that every request has. Their longest form takes 62 bytes. */
struct envelope {
    char bytes[96];
    size_t size;
};

static int append_to_envelope(void *argument, const char *bytes, size_t size) {
    struct envelope *envelope = argument;
    memcpy(envelope->bytes + envelope->size, bytes, size);
    envelope->size += size;
    return 0;
}

static struct envelope make_envelope(const struct packet *packet, uint64_t id) {
    struct envelope envelope = {.size = 0};
    msgpack_packer packer;
    msgpack_packer_init(&packer, &envelope, append_to_envelope);
    msgpack_pack_map(&packer, packet->keys + (id > 1 ? 4 : 3));
    pack_key_uint(&packer, "version", PROTO_VERSION);
    pack_key_uint(&packer, "id", id);
    if (id > 1)
        pack_key_uint(&packer, "after", id - 1);
    pack_key_string(&packer, "command", packet->command);
    return envelope;
}

static void destroy(struct call *call) {
    msgpack_unpacked_destroy(&call->parsed);
    link_reply_free(&call->reply);
    pthread_cond_destroy(&call->arrival);
    free(call);
}

/* Room comes back when a reply arrives, not when it is collected, so a thread that only submits
 * cannot block itself. */
static void take_room(const struct call *call) {
    vkm_client *client = call->client;
    pthread_mutex_lock(&client->lock);
    while (client->in_flight >= client->max_in_flight ||
           client->bytes_in_flight + call->bytes > MAX_BYTES_IN_FLIGHT)
        pthread_cond_wait(&client->room, &client->lock);
    client->in_flight++;
    client->bytes_in_flight += call->bytes;
    pthread_mutex_unlock(&client->lock);
}

/* Needs the lock. */
static void return_room(const struct call *call) {
    call->client->in_flight--;
    call->client->bytes_in_flight -= call->bytes;
    pthread_cond_signal(&call->client->room);
}

/* Needs `send_lock`. An id is used only if its request is sent, as the next one waits for it. */
static bool send_next(struct call *call, const struct packet *packet, struct error *error) {
    vkm_client *client = call->client;
    call->id = client->last_id + 1;
    struct envelope envelope = make_envelope(packet, call->id);
    size_t size = envelope.size + packet->size + packet->tail_size;
    if (size > client->max_message_bytes) {
        return FAIL(error, VKM_TOO_LARGE, "a request of %zu bytes is past the limit of %" PRIu64,
                    size, client->max_message_bytes);
    }
    call->bytes = size + packet->reply_bytes;
    take_room(call);
    const struct iovec parts[] = {{envelope.bytes, envelope.size},
                                  {packet->bytes, packet->size},
                                  {(void *)packet->tail, packet->tail_size}};
    if (link_send(client->link, parts, sizeof parts / sizeof *parts, call, error)) {
        client->last_id++;
        return true;
    }
    pthread_mutex_lock(&client->lock);
    return_room(call);
    pthread_mutex_unlock(&client->lock);
    return false;
}

struct call *call_start(vkm_client *client, struct packet *packet, struct error *error) {
    struct call *call = NULL;
    if (packet->out_of_memory)
        error_set(error, VKM_NO_MEMORY, "no host memory to write a request");
    else
        call = allocate(1, sizeof *call, error);
    if (call) {
        call->client = client;
        call->pollable = packet->is_job;
        pthread_cond_init(&call->arrival, NULL);
        pthread_mutex_lock(&client->send_lock);
        bool sent = send_next(call, packet, error);
        pthread_mutex_unlock(&client->send_lock);
        if (!sent) {
            destroy(call);
            call = NULL;
        }
    }
    free(packet->bytes);
    return call;
}

void call_answer(void *token, struct link_reply reply) {
    struct call *call = token;
    vkm_client *client = call->client;
    pthread_mutex_lock(&client->lock);
    return_room(call);
    call->reply = reply;
    call->answered = true;
    if (call->pollable && client->uncollected++ == 0 && client->poll_fd >= 0)
        eventfd_write(client->poll_fd, 1);
    bool abandoned = call->abandoned;
    pthread_cond_signal(&call->arrival);
    pthread_mutex_unlock(&client->lock);
    if (abandoned)
        destroy(call);
}

/* Takes the call out of the poll descriptor's count for good. Needs the lock. */
static void collect(struct call *call) {
    vkm_client *client = call->client;
    eventfd_t count = 0;
    if (call->pollable && call->answered && --client->uncollected == 0 && client->poll_fd >= 0)
        eventfd_read(client->poll_fd, &count);
    call->pollable = false;
}

static struct timespec time_after(int ms) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t ns = now.tv_nsec + (int64_t)ms * NS_PER_MS;
    return (struct timespec){now.tv_sec + ns / NS_PER_SECOND, ns % NS_PER_SECOND};
}

bool call_wait(struct call *call, int timeout_ms) {
    pthread_mutex_t *lock = &call->client->lock;
    struct timespec deadline = timeout_ms > 0 ? time_after(timeout_ms) : (struct timespec){0};
    pthread_mutex_lock(lock);
    while (!call->answered && timeout_ms != 0) {
        if (timeout_ms < 0)
            pthread_cond_wait(&call->arrival, lock);
        else if (pthread_cond_clockwait(&call->arrival, lock, CLOCK_MONOTONIC, &deadline) != 0)
            break;
    }
    bool answered = call->answered;
    if (answered)
        collect(call);
    pthread_mutex_unlock(lock);
    return answered;
}

static bool check_envelope(const struct call *call, struct error *error) {
    const msgpack_object *reply = &call->parsed.data;
    const msgpack_object *status = unpack_find_typed(reply, "status", MSGPACK_OBJECT_STR);
    if (!status)
        return FAIL(error, VKM_BAD_MESSAGE, "the daemon's reply has no status");
    vkm_status code = status_from_name(status->via.str.ptr, status->via.str.size);
    if (code != VKM_OK) {
        const msgpack_object *message = unpack_find_typed(reply, "message", MSGPACK_OBJECT_STR);
        msgpack_object_str text = (message ? message : status)->via.str;
        /* From vkm_wait(), VKM_PENDING must mean that the job goes on. */
        return FAIL(error, code == VKM_PENDING ? VKM_FAILED : code, "%.*s", (int)text.size,
                    text.ptr);
    }
    uint64_t id = 0;
    if (!unpack_find_uint(reply, "id", &id) || id != call->id)
        return FAIL(error, VKM_BAD_MESSAGE, "the daemon's reply is not to this request");
    return true;
}

const msgpack_object *call_reply(struct call *call, struct error *error) {
    if (!call)
        return NULL;
    call_wait(call, -1);
    if (!call->reply.holder) {
        error_set(error, VKM_NO_DAEMON, "the connection ended before the daemon answered");
        return NULL;
    }
    if (!unpack_message(call->reply.bytes, call->reply.size, &call->parsed, error)) {
        error_prefix(error, "the daemon's reply");
        return NULL;
    }
    return check_envelope(call, error) ? &call->parsed.data : NULL;
}

void call_free(struct call *call) {
    if (!call)
        return;
    vkm_client *client = call->client;
    pthread_mutex_lock(&client->lock);
    collect(call);
    call->abandoned = true;
    bool answered = call->answered;
    pthread_mutex_unlock(&client->lock);
    if (answered)
        destroy(call);
}

vkm_status vkm_poll_fd(vkm_client *client, int *fd) {
    struct error error;
    if (!client_usable(client, &error) || !require(fd, "fd", &error))
        return conclude(false, &error);
    pthread_mutex_lock(&client->lock);
    if (client->poll_fd < 0)
        client->poll_fd = eventfd(client->uncollected > 0, EFD_CLOEXEC | EFD_NONBLOCK);
    *fd = client->poll_fd;
    if (*fd < 0)
        error_set(&error, VKM_FAILED, "cannot make a descriptor: %s", strerror(errno));
    pthread_mutex_unlock(&client->lock);
    return conclude(*fd >= 0, &error);
}
