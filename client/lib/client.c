#include "client/lib/client.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "client/lib/buffer.h"
#include "client/lib/facts.h"
#include "client/lib/job.h"
#include "proto/address.h"
#include "proto/bounds.h"

/* A daemon answers `hello` from memory, so one that takes this long is stuck, or is no daemon. */
#define HELLO_TIMEOUT_MS 30000
/* With less, half a message would not hold the description of the longest request. */
#define MIN_MESSAGE_BYTES (UINT64_C(256) << 10)

static _Thread_local struct error last_error;

const char *vkm_last_error(void) {
    return last_error.message;
}

vkm_status conclude(bool succeeded, const struct error *error) {
    if (succeeded)
        return VKM_OK;
    last_error = *error;
    return error->status;
}

void *allocate(size_t count, size_t size, struct error *error) {
    void *memory = calloc(MAX(count, 1), size);
    if (!memory)
        error_set(error, VKM_NO_MEMORY, "no host memory for %zu bytes", count * size);
    return memory;
}

bool client_usable(const vkm_client *client, struct error *error) {
    if (!require(client, "client", error))
        return false;
    if (link_inherited(client->link))
        return FAIL(error, VKM_FORKED, "the handle belongs to the parent of this forked process");
    return true;
}

static struct link *open_default(struct error *error) {
    char dir[PATH_MAX];
    if (address_user_dir(dir, sizeof dir, error) && address_check_private(dir, error)) {
        struct link *link = link_open(dir, call_answer, error);
        if (link || error->status != VKM_NO_DAEMON)
            return link;
    }
    /* Dialling starts nng, which forked children then cannot use, so it is not done in vain. */
    struct error system_error = {.status = VKM_NO_DAEMON};
    struct link *link = access(ADDRESS_SYSTEM_DIR, F_OK) == 0
                            ? link_open(ADDRESS_SYSTEM_DIR, call_answer, &system_error)
                            : NULL;
    if (link)
        return link;
    if (system_error.status != VKM_NO_DAEMON)
        *error = system_error;
    else if (error->status == VKM_NO_DAEMON)
        error_set(error, VKM_NO_DAEMON, "no daemon answers at %s or at " ADDRESS_SYSTEM_DIR, dir);
    return NULL;
}

static bool open_link(vkm_client *client, const char *address, struct error *error) {
    if (address && !address[0])
        return FAIL(error, VKM_BAD_ARGUMENT, "the address is empty; NULL means the default");
    if (!address)
        address = secure_getenv("VKMILL_ADDRESS");
    client->link =
        address && address[0] ? link_open(address, call_answer, error) : open_default(error);
    return client->link != NULL;
}

static struct call *start_command(vkm_client *client, const char *command, struct error *error) {
    struct packet packet;
    packet_begin(&packet, command, 0);
    return call_start(client, &packet, error);
}

static bool adopt_limits(vkm_client *client, const msgpack_object *hello, struct error *error) {
    const msgpack_object *limits = unpack_find(hello, "limits");
    uint64_t message_bytes = 0;
    uint64_t in_flight = 0;
    if (!unpack_find_uint(limits, "message_bytes", &message_bytes) ||
        !unpack_find_uint(limits, "in_flight", &in_flight) || message_bytes < MIN_MESSAGE_BYTES ||
        in_flight == 0)
        return FAIL(error, VKM_BAD_MESSAGE, "the daemon's hello has no usable limits");
    client->max_message_bytes = MIN(message_bytes, PROTO_MAX_MESSAGE_BYTES);
    client->max_in_flight = MIN(in_flight, PROTO_MAX_IN_FLIGHT);
    return true;
}

static bool greet(vkm_client *client, struct error *error) {
    struct call *call = start_command(client, "hello", error);
    if (!call)
        return false;
    const msgpack_object *hello = NULL;
    if (call_wait(call, HELLO_TIMEOUT_MS))
        hello = call_reply(call, error);
    else
        error_set(error, VKM_NO_DAEMON, "the daemon did not answer in %d ms", HELLO_TIMEOUT_MS);
    bool greeted = hello && adopt_limits(client, hello, error);
    call_free(call);
    return greeted;
}

vkm_status vkm_connect(const char *address, vkm_client **client) {
    struct error error;
    if (!require(client, "client", &error))
        return conclude(false, &error);
    vkm_client *made = *client = allocate(1, sizeof *made, &error);
    if (!made)
        return conclude(false, &error);
    made->max_message_bytes = MIN_MESSAGE_BYTES;
    made->max_in_flight = 1;
    made->poll_fd = -1;
    pthread_mutex_init(&made->send_lock, NULL);
    pthread_mutex_init(&made->lock, NULL);
    pthread_cond_init(&made->room, NULL);
    if (open_link(made, address, &error) && greet(made, &error))
        return VKM_OK;
    *client = NULL;
    vkm_close(made);
    return conclude(false, &error);
}

void vkm_close(vkm_client *client) {
    if (!client || (client->link && link_inherited(client->link)))
        return;
    link_close(client->link);
    while (!LIST_EMPTY(&client->jobs))
        job_forget(LIST_FIRST(&client->jobs));
    while (!LIST_EMPTY(&client->buffers))
        buffer_forget(LIST_FIRST(&client->buffers));
    if (client->poll_fd >= 0)
        close(client->poll_fd);
    pthread_cond_destroy(&client->room);
    pthread_mutex_destroy(&client->lock);
    pthread_mutex_destroy(&client->send_lock);
    free(client);
}

vkm_status vkm_query(vkm_client *client, const char *topic, vkm_arg **facts) {
    struct error error;
    if (!require(facts, "facts", &error))
        return conclude(false, &error);
    *facts = NULL;
    if (!client_usable(client, &error) || !require(topic, "topic", &error))
        return conclude(false, &error);
    if (strcmp(topic, "hello") != 0 && strcmp(topic, "status") != 0) {
        error_set(&error, VKM_BAD_ARGUMENT, "topic \"%s\" is neither hello nor status", topic);
        return conclude(false, &error);
    }
    struct call *call = start_command(client, topic, &error);
    const msgpack_object *reply = call_reply(call, &error);
    if (reply)
        *facts = facts_flatten(reply, &error);
    call_free(call);
    return conclude(*facts != NULL, &error);
}

vkm_status vkm_stop_daemon(vkm_client *client) {
    struct error error;
    struct call *call =
        client_usable(client, &error) ? start_command(client, "stop", &error) : NULL;
    /* nng can lose a reply that the connection's end follows closely. The daemon has then gone. */
    bool stopped = call && (call_reply(call, &error) || error.status == VKM_NO_DAEMON);
    call_free(call);
    return conclude(stopped, &error);
}
