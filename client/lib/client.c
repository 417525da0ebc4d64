/* The public calls on a client as a whole. The sources in this folder are the library's top layer.
 * They call down through job/, encoding/ and staging/, connection/, transport/ and base/. */
#include <stdlib.h>
#include <string.h>

#include "client/lib/buffer.h"
#include "client/lib/encoding/steps.h"
#include "client/lib/job/job.h"
#include "client/lib/job/programs.h"
#include "client/lib/job/temporaries.h"
#include "proto/names.h"

/* ---- Connecting and closing ---- */

vkm_status vkm_require_gpu(const vkm_client *client) {
    struct error error;
    if (!client_usable(client, &error))
        return to_status(false, &error);
    const char *cpu_name = connection_daemon(client->connection)->cpu_name;
    if (cpu_name[0])
        error_set(&error, VKM_DEVICE_ERROR,
                  "a GPU is required, but the daemon's device is a CPU: %s; "
                  "`vkmill doctor` may tell why",
                  cpu_name);
    return to_status(!cpu_name[0], &error);
}

static bool user_requires_gpu(void) {
    const char *value = secure_getenv(VKM_REQUIRE_GPU_VARIABLE);
    return value && value[0] && strcmp(value, "0") != 0;
}

vkm_status vkm_connect(const char *address, vkm_client **client) {
    struct error error;
    if (!require(client, "client", &error))
        return to_status(false, &error);
    vkm_client *made = *client = allocate(1, sizeof *made, &error);
    if (!made)
        return to_status(false, &error);
    made->generation = fork_generation;
    pthread_mutex_init(&made->lock, NULL);
    made->connection = connection_open(address, &error);
    made->programs = made->connection ? programs_create(made->connection, &error) : NULL;
    made->staging = made->programs ? staging_create(made->connection, &error) : NULL;
    made->temporaries = made->staging ? temporaries_create(made->staging, &error) : NULL;
    vkm_status status = to_status(made->temporaries != NULL, &error);
    if (status == VKM_OK && user_requires_gpu())
        status = vkm_require_gpu(made);
    if (status != VKM_OK) {
        *client = NULL;
        vkm_close(made);
    }
    return status;
}

void vkm_close(vkm_client *client) {
    if (!client || client_is_inherited(client))
        return;
    if (client->connection) {
        connection_end(client->connection);
        while (!LIST_EMPTY(&client->jobs))
            vkm_job_free(LIST_FIRST(&client->jobs));
        while (!LIST_EMPTY(&client->buffers))
            buffer_forget(LIST_FIRST(&client->buffers));
        temporaries_free(client->temporaries);
        staging_free(client->staging);
        programs_free(client->programs);
        connection_close(client->connection);
    }
    pthread_mutex_destroy(&client->lock);
    free(client);
}

/* ---- Asking the daemon ---- */

vkm_status vkm_query(vkm_client *client, const char *topic, vkm_arg **facts) {
    static const char *const topics[] = {"hello", "status", "list", NULL};
    struct error error;
    if (!require(facts, "facts", &error))
        return to_status(false, &error);
    *facts = NULL;
    if (!client_usable(client, &error) || !require(topic, "topic", &error))
        return to_status(false, &error);
    if (names_find(topics, topic, strlen(topic)) < 0)
        return to_status(BAD(&error, "topic \"%s\" is not hello, status or list", topic), &error);
    struct exchange *exchange = exchange_start_command(client->connection, topic, &error);
    const msgpack_object *reply = exchange_reply(exchange, &error);
    if (reply)
        *facts = args_from_map(reply, &error);
    exchange_free(exchange);
    return to_status(*facts != NULL, &error);
}

void vkm_facts_free(vkm_arg *facts) {
    free(facts);
}

vkm_status vkm_stop_daemon(vkm_client *client) {
    struct error error;
    if (!client_usable(client, &error))
        return to_status(false, &error);
    struct exchange *exchange = exchange_start_command(client->connection, "stop", &error);
    /* nng can lose a reply that the connection's end follows closely. The daemon has then gone. */
    bool stopped =
        exchange && (exchange_succeeded(exchange, &error) || error.status == VKM_NO_DAEMON);
    exchange_free(exchange);
    return to_status(stopped, &error);
}

vkm_status vkm_describe(vkm_client *client, const vkm_step *steps, size_t count) {
    struct error error;
    struct operands operands = {0};
    struct exchange *exchange = NULL;
    if (client_usable(client, &error) && operands_collect(&operands, NULL, steps, count, &error))
        exchange = steps_start_describe(client->connection, steps, count, &operands, &error);
    const msgpack_object *reply = exchange_reply(exchange, &error);
    bool described = reply && steps_read_description(reply, &operands, &error);
    exchange_free(exchange);
    free(operands.items);
    return to_status(described, &error);
}

vkm_status vkm_poll_fd(vkm_client *client, int *fd) {
    struct error error;
    if (!client_usable(client, &error) || !require(fd, "fd", &error))
        return to_status(false, &error);
    *fd = connection_poll_fd(client->connection, &error);
    return to_status(*fd >= 0, &error);
}
