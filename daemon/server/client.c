#include "daemon/server/client.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/server/state.h"
#include "proto/containers.h"

struct user *clients_find_user(const struct clients *clients, uid_t uid) {
    struct user *user = LIST_FIRST(&clients->users);
    while (user && user->uid != uid)
        user = LIST_NEXT(user, link);
    return user;
}

bool clients_hold_names(const struct clients *clients) {
    const struct user *user = LIST_FIRST(&clients->users);
    while (user && !user->names.count)
        user = LIST_NEXT(user, link);
    return user != NULL;
}

static struct user *find_or_add_user(struct clients *clients, uid_t uid) {
    struct user *user = clients_find_user(clients, uid);
    if (!user && (user = calloc(1, sizeof *user))) {
        user->uid = uid;
        plan_cache_init(&user->plans);
        TAILQ_INIT(&user->device_waiters);
        TAILQ_INIT(&user->inline_waiters);
        LIST_INSERT_HEAD(&clients->users, user, link);
    }
    return user;
}

static void free_user_if_unused(struct user *user) {
    if (user->clients || user->names.count)
        return;
    LIST_REMOVE(user, link);
    free(user);
}

void clients_forget_device(struct clients *clients) {
    TAILQ_EACH(client, &clients->all, link)
        client->buffers.device_bytes = 0;
    LIST_EACH_SAFE(user, &clients->users, link) {
        plan_cache_drop_plans(&user->plans);
        name_table_clear(&user->names);
        free_user_if_unused(user);
    }
}

struct client *client_create(struct server *server, uid_t uid) {
    struct client *client = calloc(1, sizeof *client);
    struct user *user = client ? find_or_add_user(&server->clients, uid) : NULL;
    if (!user) {
        free(client);
        return NULL;
    }
    user->clients++;
    client->server = server;
    client->user = user;
    client->programs.cache = &user->plans;
    client->buffers.account = &user->buffers;
    client->buffers.registry = &server->device.registry;
    TAILQ_INIT(&client->held);
    TAILQ_INIT(&client->inbox);
    TAILQ_INIT(&client->shares);
    TAILQ_INIT(&client->tasks);
    job_queue_init(&client->ready, &user->queue);
    TAILQ_INSERT_TAIL(&server->clients.all, client, link);
    return client;
}

void client_destroy(struct client *client) {
    client->user->clients--;
    free_user_if_unused(client->user);
    TAILQ_REMOVE(&client->server->clients.all, client, link);
    free(client);
}

void client_set_active(struct client *client, bool active) {
    if (active && !client->active)
        TAILQ_INSERT_TAIL(&client->server->clients.active, client, active_link);
    else if (!active && client->active)
        TAILQ_REMOVE(&client->server->clients.active, client, active_link);
    client->active = active;
}

void client_refuse(struct client *client, struct exchange *exchange, uint64_t id,
                   const struct error *error) {
    client->server->counters.errors[error->status]++;
    exchange_fail(exchange, id, error);
}

void client_refuse_duplicate(struct client *client, struct exchange *exchange, uint64_t id) {
    struct error error;
    error_set(&error, VKM_DUPLICATE,
              "id %" PRIu64 " was used before on this connection, or is too far below its highest",
              id);
    client_refuse(client, exchange, id, &error);
}
