#include "daemon/server/connection.h"

#include "daemon/server/commands/cancel.h"
#include "daemon/server/commands/locks.h"
#include "daemon/server/commands/share.h"
#include "daemon/server/quota.h"

struct client *client_open(struct server *server, uid_t uid, struct error *error) {
    if (!quota_admits_client(server, uid, error)) {
        server->counters.errors[error->status]++;
        return NULL;
    }
    struct client *client = client_create(server, uid);
    if (!client)
        return FAIL_NULL(error, VKM_NO_MEMORY, "no host memory for a client");
    client->user->connected++;
    server->counters.clients++;
    stop_watch_idleness(server);
    return client;
}

/* The loop answers what is left in the inbox, and frees the client once its last task has ended. */
void client_close(struct client *client) {
    client->closed = true;
    stop_refuse_held(client);
    share_drop_waiting(client);
    cancel_all(client);
    buffers_remove_all(&client->buffers);
    program_table_clear(&client->programs);
    locks_release_all(client);
    client_release_bytes(client, client->transport_bytes);
    client->user->connected--;
    client->server->counters.clients--;
    stop_watch_idleness(client->server);
    client_set_active(client, true);
}

bool client_hold_bytes(struct client *client, uint64_t bytes) {
    client->transport_bytes += bytes;
    client->user->message_bytes += bytes;
    return !quota_is_far_exceeded(client);
}

void client_release_bytes(struct client *client, uint64_t bytes) {
    client->transport_bytes -= bytes;
    client->user->message_bytes -= bytes;
}
