#include "daemon/server/quota.h"

#include <inttypes.h>
#include <sys/param.h>

#include "daemon/server/state.h"

/* Several jobs of one client hold at most this fraction of the device's memory as scratch. */
#define SCRATCH_SHARES 8
/* One user's jobs hold at most this fraction of the inline memory. */
#define INLINE_SHARES 2
/* A user at the limit on bytes may still send requests of up to this size, to ask, free and cancel.
 * A connection's own limits bound their number. */
#define SMALL_REQUEST_BYTES 1024

static const struct quotas *quotas_of(const struct client *client) {
    return &client->server->settings.quotas;
}

bool quota_admits_client(const struct server *server, uid_t uid, struct error *error) {
    const struct quotas *quotas = &server->settings.quotas;
    const struct user *user = clients_find_user(&server->clients, uid);
    if (user && user->connected >= quotas->user_clients)
        return FAIL(error, VKM_BUSY,
                    "this user has %" PRIu64 " connections, all that --max-user-clients allows",
                    quotas->user_clients);
    return server->counters.clients < quotas->clients ||
           FAIL(error, VKM_BUSY,
                "the daemon has %" PRIu64 " connections, all that --max-clients allows",
                quotas->clients);
}

bool quota_admits_request(const struct client *client, const struct request *request,
                          uint64_t bytes, struct error *error) {
    const struct quotas *quotas = quotas_of(client);
    bool is_job = request_is_job(request);
    if (is_job && client->user->jobs >= quotas->user_queue)
        return FAIL(error, VKM_BUSY,
                    "this user has %" PRIu64 " jobs queued, all that --max-user-queue allows",
                    quotas->user_queue);
    return (!is_job && bytes <= SMALL_REQUEST_BYTES) ||
           client->user->message_bytes + bytes <= quotas->user_queue_bytes ||
           FAIL(error, VKM_BUSY,
                "this user's requests and replies would pass the %" PRIu64
                " bytes that --max-user-queue-bytes allows",
                quotas->user_queue_bytes);
}

bool quota_is_far_exceeded(const struct client *client) {
    return client->user->message_bytes / 2 > quotas_of(client)->user_queue_bytes;
}

static void stop_waiting(struct charge *charge) {
    if (charge->waiters)
        TAILQ_REMOVE(charge->waiters, charge, link);
    charge->waiters = NULL;
}

/* A user's jobs get memory in the order that they asked for it, so that none starves. */
static enum progress await_turn(struct charge_list *waiters, struct charge *charge, bool fits) {
    if (fits && (TAILQ_EMPTY(waiters) || TAILQ_FIRST(waiters) == charge)) {
        stop_waiting(charge);
        return PROGRESS_DONE;
    }
    if (!charge->waiters)
        TAILQ_INSERT_TAIL(waiters, charge, link);
    charge->waiters = waiters;
    return PROGRESS_WAITING;
}

static bool fits_beside(uint64_t held, uint64_t size, uint64_t limit) {
    return held <= limit && size <= limit - held;
}

/* `holder` is "user" or "client", and `kind` "memory" or "shared". */
static bool require_fit(uint64_t held, uint64_t size, uint64_t limit, const char *holder,
                        const char *kind, struct error *error) {
    return fits_beside(held, size, limit) ||
           FAIL(error, VKM_NO_MEMORY,
                "no room for %" PRIu64 " more bytes: this %s holds %" PRIu64 " of the %" PRIu64
                " that the daemon's --max-%s-%s allows",
                size, holder, held, limit, holder, kind);
}

/* A quota of all the memory is left to the allocator, which lets small claims pass large ones. */
static uint64_t effective(const struct quotas *quotas, uint64_t limit) {
    return limit < quotas->memory ? limit : UINT64_MAX;
}

static uint64_t left_of(uint64_t limit, uint64_t held) {
    return limit - MIN(held, limit);
}

uint64_t quota_device_capacity(const struct client *client) {
    const struct quotas *quotas = quotas_of(client);
    uint64_t own = client->buffers.device_bytes - client->buffers.temporary_device_bytes;
    uint64_t of_client = left_of(quotas->client_memory, own);
    uint64_t of_user = left_of(quotas->user_memory, client->user->buffers.kept);
    uint64_t of_all =
        left_of(quotas->memory, client->server->device.allocators[GPU_MEMORY_DEVICE].kept);
    return MIN(MIN(of_client, of_user), of_all);
}

void quota_charge_reserved(struct client *client, struct charge *charge, uint64_t size) {
    stop_waiting(charge);
    charge->device_bytes += size;
    client->scratch_bytes += size;
    client->user->scratch_bytes += size;
}

void quota_refund_device(struct client *client, struct charge *charge, uint64_t size) {
    stop_waiting(charge);
    charge->device_bytes -= size;
    client->scratch_bytes -= size;
    client->user->scratch_bytes -= size;
}

/* A client that holds temporary buffers waits only for work in flight. It does not queue behind its
 * user's other jobs, which may be waiting for those buffers. */
static enum progress await_user_memory(struct client *client, struct charge *charge, uint64_t size,
                                       uint64_t limit, struct error *error) {
    struct user *user = client->user;
    uint64_t held = user->buffers.held + user->scratch_bytes;
    if (!client->buffers.temporary_bytes)
        return await_turn(&user->device_waiters, charge, fits_beside(held, size, limit));
    if (!fits_beside(held, size, limit) &&
        fits_beside(user->buffers.kept + user->buffers.temporary, size, limit) &&
        allocator_may_free_more(&client->server->device.allocators[GPU_MEMORY_DEVICE]))
        return PROGRESS_WAITING;
    return done_if(require_fit(held, size, limit, "user", "memory", error));
}

enum progress quota_charge_device(struct client *client, struct charge *charge, uint64_t size,
                                  bool is_scratch, struct error *error) {
    const struct quotas *quotas = quotas_of(client);
    uint64_t client_limit = effective(quotas, quotas->client_memory);
    uint64_t user_limit = effective(quotas, quotas->user_memory);
    if (!require_fit(client->buffers.device_bytes, size, client_limit, "client", "memory", error) ||
        !require_fit(client->user->buffers.kept, size, user_limit, "user", "memory", error))
        return PROGRESS_FAILED;
    /* A queue of large sorts would otherwise hold all of the memory before its turns came. */
    bool has_its_share = is_scratch && client->scratch_bytes &&
                         client->scratch_bytes + size > quotas->memory / SCRATCH_SHARES;
    if (has_its_share ||
        !fits_beside(client->buffers.device_bytes + client->scratch_bytes, size, client_limit))
        return PROGRESS_WAITING;
    enum progress progress = await_user_memory(client, charge, size, user_limit, error);
    if (progress == PROGRESS_DONE)
        quota_charge_reserved(client, charge, size);
    return progress;
}

bool quota_charge_extra(struct client *client, struct charge *charge, uint64_t size,
                        struct error *error) {
    const struct user *user = client->user;
    const struct quotas *quotas = quotas_of(client);
    if (!require_fit(client->buffers.device_bytes + client->scratch_bytes, size,
                     effective(quotas, quotas->client_memory), "client", "memory", error) ||
        !require_fit(user->buffers.held + user->scratch_bytes, size,
                     effective(quotas, quotas->user_memory), "user", "memory", error))
        return false;
    quota_charge_reserved(client, charge, size);
    return true;
}

enum progress quota_charge_inline_memory(struct client *client, struct charge *charge,
                                         uint64_t size) {
    struct user *user = client->user;
    uint64_t limit = client->server->device.allocators[GPU_MEMORY_HOST].pool.limit / INLINE_SHARES;
    enum progress progress =
        await_turn(&user->inline_waiters, charge, user->inline_bytes + size <= limit);
    if (progress == PROGRESS_DONE) {
        charge->inline_bytes = size;
        user->inline_bytes += size;
    }
    return progress;
}

void quota_refund_inline_memory(struct client *client, struct charge *charge) {
    client->user->inline_bytes -= charge->inline_bytes;
}

bool quota_admits_mapping(const struct client *client, struct error *error) {
    const struct quotas *quotas = quotas_of(client);
    if (quotas->user_shared >= quotas->shared)
        return true;
    /* A user may have the same share of the mappings as of the bytes, and at least enough for one
     * connection. */
    uint32_t all = shared_memory_max_mappings(&client->server->device.shared);
    uint32_t most = (uint32_t)((double)quotas->user_shared / (double)quotas->shared * all);
    most = MAX(most, MIN(PROTO_MAX_SHARED_BUFFERS, all / 2));
    return client->user->shared.mappings < most ||
           FAIL(error, VKM_NO_MEMORY, "this user is at the limit of %" PRIu32 " shared buffers",
                most);
}

bool quota_admits_shared(const struct client *client, uint64_t size, struct error *error) {
    const struct quotas *quotas = quotas_of(client);
    return (quotas->client_shared >= quotas->shared ||
            require_fit(client->buffers.shared_bytes, size, quotas->client_shared, "client",
                        "shared", error)) &&
           (quotas->user_shared >= quotas->shared ||
            require_fit(client->user->shared.bytes, size, quotas->user_shared, "user", "shared",
                        error));
}
