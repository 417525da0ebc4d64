/* Holding clients and users to their quotas. A request that could fit once its user's earlier work
 * has ended waits for that, and one that could not is refused. */
#include "daemon/core/task.h"

#include <inttypes.h>
#include <sys/param.h>

/* Several jobs of one client hold at most this fraction of the device's memory as scratch. */
#define SCRATCH_SHARES 8
/* And one user's jobs this fraction of the staging memory. */
#define STAGING_SHARES 2
/* A user at the limit can still ask, free and cancel. A connection's own limits bound these. */
#define SLIGHT_REQUEST_BYTES 1024

static const struct quotas *quotas_of(const struct client *client) {
    return &client->core->settings.quotas;
}

bool quota_admits_client(const struct server *core, const struct user *user, struct error *error) {
    const struct quotas *quotas = &core->settings.quotas;
    if (user && user->connected >= quotas->user_clients)
        return FAIL(error, VKM_BUSY,
                    "this user has %" PRIu64 " connections, all that --max-user-clients allows",
                    quotas->user_clients);
    return core->client_count < quotas->clients ||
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
    return (!is_job && bytes <= SLIGHT_REQUEST_BYTES) ||
           client->user->message_bytes + bytes <= quotas->user_queue_bytes ||
           FAIL(error, VKM_BUSY,
                "this user's requests and replies would pass the %" PRIu64
                " bytes that --max-user-queue-bytes allows",
                quotas->user_queue_bytes);
}

bool quota_is_flouted(const struct client *client) {
    return client->user->message_bytes / 2 > quotas_of(client)->user_queue_bytes;
}

bool client_hold_bytes(struct client *client, uint64_t bytes) {
    client->transport_bytes += bytes;
    client->user->message_bytes += bytes;
    return !quota_is_flouted(client);
}

void client_release_bytes(struct client *client, uint64_t bytes) {
    client->transport_bytes -= bytes;
    client->user->message_bytes -= bytes;
}

void quota_leave_line(struct task *task) {
    if (task->line)
        TAILQ_REMOVE(task->line, task, line_link);
    task->line = NULL;
}

/* A user's tasks get room in the order that they asked for it, so that none starves. */
static bool is_served(struct task_list *line, struct task *task, bool fits) {
    if (fits && (TAILQ_EMPTY(line) || TAILQ_FIRST(line) == task)) {
        quota_leave_line(task);
        return true;
    }
    if (!task->line)
        TAILQ_INSERT_TAIL(line, task, line_link);
    task->line = line;
    return false;
}

static bool fits_beside(uint64_t held, uint64_t size, uint64_t limit) {
    return held <= limit && size <= limit - held;
}

/* `holder` is "user" or "client", and `kind` "memory" or "shared". */
static bool require_room(uint64_t held, uint64_t size, uint64_t limit, const char *holder,
                         const char *kind, struct error *error) {
    return fits_beside(held, size, limit) ||
           FAIL(error, VKM_NO_MEMORY,
                "no room for %" PRIu64 " more bytes: this %s holds %" PRIu64 " of the %" PRIu64
                " that the daemon's --max-%s-%s allows",
                size, holder, held, limit, holder, kind);
}

/* A quota of all the memory is left to the pool, which lets small claims pass large ones. */
static uint64_t binding(const struct quotas *quotas, uint64_t limit) {
    return limit < quotas->memory ? limit : UINT64_MAX;
}

static void charge(struct task *task, uint64_t bytes) {
    task->scratch_bytes += bytes;
    task->client->scratch_bytes += bytes;
    task->client->user->scratch_bytes += bytes;
}

void quota_refund(struct task *task, uint64_t bytes) {
    task->scratch_bytes -= bytes;
    task->client->scratch_bytes -= bytes;
    task->client->user->scratch_bytes -= bytes;
}

/* A client that holds temporary buffers waits only for work in flight, and not in its user's line,
 * where others may be waiting for those buffers. */
static enum progress await_user_room(struct task *task, uint64_t size, uint64_t limit) {
    struct client *client = task->client;
    struct user *user = client->user;
    uint64_t held = user->buffers.held + user->scratch_bytes;
    if (!client->buffers.temporary_bytes)
        return is_served(&user->device_line, task, fits_beside(held, size, limit))
                   ? PROGRESS_DONE
                   : PROGRESS_WAITING;
    if (!fits_beside(held, size, limit) &&
        fits_beside(user->buffers.kept + user->buffers.temporary, size, limit) &&
        memory_is_in_flux(&client->core->memory[GPU_MEMORY_DEVICE]))
        return PROGRESS_WAITING;
    return done_if(require_room(held, size, limit, "user", "memory", &task->error));
}

/* Takes the scratch that was reserved with one of the job's buffers, if that is enough. */
static bool take_reserved_scratch(struct task *task, struct region *scratch) {
    for (uint32_t i = 0; i < task->job.use_count; i++) {
        struct buffer *buffer = task->uses[i].buffer;
        if (buffer->scratch.slab &&
            buffer->scratch.slab->slot_size >= task->claims[GPU_MEMORY_DEVICE].size) {
            *scratch = buffer_take_scratch(buffer);
            return true;
        }
    }
    return false;
}

enum progress quota_charge_device(struct task *task) {
    struct client *client = task->client;
    const struct quotas *quotas = quotas_of(client);
    struct claim *claim = &task->claims[GPU_MEMORY_DEVICE];
    bool allocates = claim->is_lasting || task->reservation;
    if ((!claim->size && !allocates) ||
        claim->size > quotas->memory) /* The pool refuses the second. */
        return PROGRESS_DONE;
    uint64_t size = task->reservation ? claim->size : pool_slot_size(claim->size);
    if (take_reserved_scratch(task, &claim->region)) {
        quota_leave_line(task);
        charge(task, size);
        return PROGRESS_DONE;
    }
    uint64_t own = binding(quotas, quotas->client_memory),
             all = binding(quotas, quotas->user_memory);
    if (!require_room(client->buffers.device_bytes, size, own, "client", "memory", &task->error) ||
        !require_room(client->user->buffers.kept, size, all, "user", "memory", &task->error))
        return PROGRESS_FAILED;
    /* A queue of large sorts would otherwise hold all of the memory before its turns came. */
    bool hoards = !allocates && client->scratch_bytes &&
                  client->scratch_bytes + size > quotas->memory / SCRATCH_SHARES;
    if (hoards || !fits_beside(client->buffers.device_bytes + client->scratch_bytes, size, own))
        return PROGRESS_WAITING;
    enum progress progress = await_user_room(task, size, all);
    if (progress == PROGRESS_DONE)
        charge(task, size);
    return progress;
}

bool quota_charge_extra(struct task *task, uint64_t size) {
    const struct client *client = task->client;
    const struct user *user = client->user;
    const struct quotas *quotas = quotas_of(client);
    if (!require_room(client->buffers.device_bytes + client->scratch_bytes, size,
                      binding(quotas, quotas->client_memory), "client", "memory", &task->error) ||
        !require_room(user->buffers.held + user->scratch_bytes, size,
                      binding(quotas, quotas->user_memory), "user", "memory", &task->error))
        return false;
    charge(task, size);
    return true;
}

enum progress quota_charge_staging(struct task *task) {
    struct user *user = task->client->user;
    uint64_t size = task->claims[GPU_MEMORY_HOST].size;
    uint64_t share = task->client->core->memory[GPU_MEMORY_HOST].pool.limit / STAGING_SHARES;
    if (!size)
        return PROGRESS_DONE;
    size = pool_slot_size(size);
    if (!is_served(&user->staging_line, task, user->staging_bytes + size <= share))
        return PROGRESS_WAITING;
    task->staging_bytes = size;
    user->staging_bytes += size;
    return PROGRESS_DONE;
}

bool quota_admits_mapping(const struct client *client, struct error *error) {
    const struct quotas *quotas = quotas_of(client);
    if (quotas->user_shared >= quotas->shared)
        return true;
    /* The user's part of their number is that of their bytes, but enough for one connection. */
    uint32_t all = sharing_most_mappings(&client->core->sharing);
    uint32_t most = (uint32_t)((double)quotas->user_shared / (double)quotas->shared * all);
    most = MAX(most, MIN(PROTO_MAX_SHARED_BUFFERS, all / 2));
    return client->user->shared.mappings < most ||
           FAIL(error, VKM_NO_MEMORY, "this user is at the limit of %" PRIu32 " shared buffers",
                most);
}

bool quota_admits_shared(const struct client *client, uint64_t size, struct error *error) {
    const struct quotas *quotas = quotas_of(client);
    return (quotas->client_shared >= quotas->shared ||
            require_room(client->buffers.shared_bytes, size, quotas->client_shared, "client",
                         "shared", error)) &&
           (quotas->user_shared >= quotas->shared ||
            require_room(client->user->shared.bytes, size, quotas->user_shared, "user", "shared",
                         error));
}
