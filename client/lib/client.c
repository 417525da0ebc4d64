#include "client/lib/client.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/lib/buffer.h"
#include "client/lib/facts.h"
#include "client/lib/job.h"
#include "proto/address.h"
#include "proto/bounds.h"
#include "proto/names.h"
#include "proto/printable.h"

/* With less, half a message would not hold the description of the longest request. */
#define MIN_MESSAGE_BYTES (UINT64_C(256) << 10)

static _Thread_local struct error last_error;

const char *vkm_last_error(void) {
    return last_error.message;
}

vkm_status conclude(bool succeeded, const struct error *error) {
    if (succeeded)
        return VKM_OK;
    memcpy(last_error.message, error->message, strlen(error->message) + 1);
    return error->status;
}

static void *explain_null(void *memory, size_t size, struct error *error) {
    if (!memory)
        error_set(error, VKM_NO_MEMORY, "no host memory for %zu bytes", size);
    return memory;
}

void *allocate(size_t count, size_t size, struct error *error) {
    return explain_null(calloc(MAX(count, 1), size), count * size, error);
}

void *allocate_unset(size_t size, struct error *error) {
    return explain_null(malloc(MAX(size, 1)), size, error);
}

bool client_usable(const vkm_client *client, struct error *error) {
    if (!require(client, "client", error))
        return false;
    if (client_inherited(client)) {
        return FAIL(error, VKM_FORKED,
                    "the handle belongs to the parent of this forked process, which needs a "
                    "vkm_connect() of its own");
    }
    return true;
}

static struct lane *open_default(struct error *error) {
    char dir[PATH_MAX];
    if (address_user_dir(dir, sizeof dir, error) && address_check_private(dir, error)) {
        struct lane *lane = lane_open(dir, error);
        if (lane || error->status != VKM_NO_DAEMON)
            return lane;
    }
    struct error system_error;
    struct lane *lane = lane_open(ADDRESS_SYSTEM_DIR, &system_error);
    if (lane)
        return lane;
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
    if (!address || !address[0])
        client->lane = open_default(error);
    else if (strstr(address, "://"))
        client->rpc = rpc_open(address, call_answer, error);
    else
        client->lane = lane_open(address, error);
    return client->lane || client->rpc;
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
    unpack_find_uint(limits, "user_queue", &client->user_queue);
    unpack_find_uint(limits, "user_queue_bytes", &client->user_queue_bytes);
    return true;
}

static void copy_text(char *to, size_t size, const msgpack_object *map, const char *key) {
    const msgpack_object *text = unpack_find_typed(map, key, MSGPACK_OBJECT_STR);
    if (text)
        printable_copy(to, size, text->via.str.ptr, text->via.str.size);
}

static void note_daemon(vkm_client *client, const msgpack_object *hello) {
    const msgpack_object *device = unpack_find(hello, "device"),
                         *kind = unpack_find(device, "kind");
    if (kind && unpack_is(kind, "cpu"))
        copy_text(client->cpu_name, sizeof client->cpu_name, device, "name");
    copy_text(client->daemon_limits, sizeof client->daemon_limits, hello, "ulimits");
    copy_text(client->old_release, sizeof client->old_release, hello, "release");
    if (strverscmp(client->old_release, PROTO_OLDEST_DAEMON) >= 0)
        client->old_release[0] = '\0';
}

static bool check_gpu(const vkm_client *client, struct error *error) {
    return !client->cpu_name[0] || FAIL(error, VKM_DEVICE_ERROR,
                                        "a GPU is required, but the daemon's device is a CPU: %s; "
                                        "`vkmill doctor` may tell why",
                                        client->cpu_name);
}

vkm_status vkm_require_gpu(const vkm_client *client) {
    struct error error;
    return conclude(client_usable(client, &error) && check_gpu(client, &error), &error);
}

static bool user_requires_gpu(void) {
    const char *value = secure_getenv(VKM_REQUIRE_GPU_VARIABLE);
    return value && value[0] && strcmp(value, "0") != 0;
}

static bool greet(vkm_client *client, struct error *error) {
    struct call *call = start_command(client, "hello", error);
    if (!call)
        return false;
    const msgpack_object *hello = NULL;
    if ((!client->lane || lane_await_welcome(client->lane, error)) &&
        (call_wait(call, LINK_PATIENCE_MS) || link_timed_out(error)))
        hello = call_reply(call, error);
    bool greeted = hello && adopt_limits(client, hello, error);
    if (greeted)
        note_daemon(client, hello);
    call_free(call);
    return greeted && (!user_requires_gpu() || check_gpu(client, error));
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
    made->generation = fork_generation;
    staging_init(&made->staging);
    temporaries_init(&made->temporaries);
    pthread_mutex_init(&made->lock, NULL);
    TAILQ_INIT(&made->inbox.calls);
    TAILQ_INIT(&made->waiters);
    if (open_link(made, address, &error) && greet(made, &error))
        return VKM_OK;
    *client = NULL;
    vkm_close(made);
    return conclude(false, &error);
}

void vkm_close(vkm_client *client) {
    if (!client || client_inherited(client))
        return;
    rpc_close(client->rpc);
    if (client->lane) {
        lane_end(client->lane, "the client is closed");
        inbox_receive(client);
    }
    while (!LIST_EMPTY(&client->jobs))
        job_forget(LIST_FIRST(&client->jobs));
    while (!LIST_EMPTY(&client->buffers))
        buffer_forget(LIST_FIRST(&client->buffers));
    staging_destroy(&client->staging);
    temporaries_destroy(&client->temporaries);
    beacon_close(&client->beacon);
    lane_close(client->lane);
    pthread_mutex_destroy(&client->lock);
    free(client);
}

vkm_status vkm_query(vkm_client *client, const char *topic, vkm_arg **facts) {
    struct error error;
    if (!require(facts, "facts", &error))
        return conclude(false, &error);
    *facts = NULL;
    if (!client_usable(client, &error) || !require(topic, "topic", &error))
        return conclude(false, &error);
    static const char *const topics[] = {"hello", "status", "list", NULL};
    if (names_find(topics, topic, strlen(topic)) < 0) {
        error_set(&error, VKM_BAD_ARGUMENT, "topic \"%s\" is not hello, status or list", topic);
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
    bool stopped = call && (call_succeeded(call, &error) || error.status == VKM_NO_DAEMON);
    call_free(call);
    return conclude(stopped, &error);
}
