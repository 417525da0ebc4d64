#include "daemon/server/commands/info.h"

#include <sys/param.h>
#include <unistd.h>

#include "daemon/base/limits.h"
#include "daemon/stats/status.h"
#include "proto/containers.h"
#include "proto/dtype.h"
#include "proto/unpack.h"

/* The limit keeps the reply to `status` well within the protocol's limit on values. */
#define MAX_OTHER_USERS 1024

static void pack_dtypes(msgpack_packer *packer, bool has_f64) {
    size_t count = 0;
    while (dtype_names[count])
        count++;
    pack_key_array(packer, "dtypes", has_f64 ? count : count - 1);
    for (size_t i = 0; i < count; i++) {
        if (has_f64 || i + 1 != VKM_F64)
            pack_string(packer, dtype_names[i]);
    }
}

static void pack_hello(msgpack_packer *packer, const struct task *task) {
    const struct device *device = &task->client->server->device;
    const struct quotas *quotas = &task->client->server->settings.quotas;
    const struct named_number limits[] = {
        {"message_bytes", PROTO_MAX_MESSAGE_BYTES},
        {"message_depth", PROTO_MAX_NESTING},
        {"message_values", UNPACK_MAX_VALUES},
        {"steps", PROTO_MAX_STEPS},
        {"dims", VKM_MAX_DIMS},
        {"elements", PROTO_MAX_ELEMENTS},
        {"in_flight", quotas->client_queue},
        {"in_flight_bytes", CLIENT_MAX_BYTES},
        {"buffers", PROTO_MAX_BUFFERS},
        {"shared_buffers", PROTO_MAX_SHARED_BUFFERS},
        {"reserved_buffers", PROTO_MAX_RESERVED_BUFFERS},
        {"named_buffers", PROTO_MAX_NAMED_BUFFERS},
        {"name_bytes", PROTO_MAX_NAME_BYTES},
        {"programs", PROTO_MAX_PROGRAMS},
        {"program_bytes", PROTO_MAX_PROGRAM_BYTES},
        {"program_operands", PROTO_MAX_PROGRAM_OPERANDS},
        {"user_program_bytes", PROTO_MAX_USER_PROGRAM_BYTES},
        {"client_memory_bytes", MIN(quotas->client_memory, quotas->user_memory)},
        {"client_shared_bytes", MIN(quotas->client_shared, quotas->user_shared)},
        {"user_memory_bytes", quotas->user_memory},
        {"user_shared_bytes", quotas->user_shared},
        {"user_spill_bytes", spill_is_allowed(&device->spill) ? quotas->user_spill : 0},
        {"user_clients", quotas->user_clients},
        {"user_queue", quotas->user_queue},
        {"user_queue_bytes", quotas->user_queue_bytes},
    };
    reply_pack_ok(packer, task->request.id, 7);
    pack_key_string(packer, "release", VKMILL_VERSION);
    pack_key_uints(packer, "protocol_versions", (const uint64_t[]){PROTO_VERSION}, 1);
    status_pack_numbers(packer, "limits", limits, COUNT(limits));
    pack_key_string(packer, "ulimits", limits_in_force().text);
    pack_string(packer, "device");
    status_pack_device(packer, gpu_info(device->gpu), gpu_info(device->gpu)->index, 1);
    pack_key_bool(packer, "has_f64", device->settings.tuning.has_f64);
    pack_dtypes(packer, device->settings.tuning.has_f64);
    reply_pack_operations(packer);
}

const struct handler hello_handler = {.only_asks = true, .pack_reply = pack_hello};

static void pack_user(msgpack_packer *packer, const struct user *user) {
    uint64_t named_bytes = 0;
    for (uint32_t i = 0; i < user->names.count; i++)
        named_bytes += user->names.entries[i]->buffer->size;
    const struct named_number numbers[] = {
        {"uid", user->uid},
        {"clients", user->connected},
        {"queued_jobs", user->jobs},
        {"queued_bytes", user->message_bytes},
        {"buffer_bytes", user->buffers.held},
        {"scratch_bytes", user->scratch_bytes},
        {"shared_bytes", user->shared.bytes},
        {"spill_bytes", user->buffers.spill.held},
        {"named_buffers", user->names.count},
        {"named_bytes", named_bytes},
        {"program_bytes", user->plans.source_bytes},
        {"plan_bytes", user->plans.plan_bytes},
    };
    msgpack_pack_map(packer, COUNT(numbers));
    status_pack_entries(packer, numbers, COUNT(numbers));
}

static void pack_status(msgpack_packer *packer, const struct task *task) {
    const struct server *server = task->client->server;
    const struct user *caller = task->client->user;

    struct status status = {.counters = &server->counters,
                            .device = &server->device,
                            .nng_release = server->settings.nng_release,
                            .now_ms = uv_now(server->loop)};
    TAILQ_EACH(client, &server->clients.all, link)
        status.buffers += client->buffers.count;
    status_pack(packer, task->request.id, &status, 2);
    pack_string(packer, "user");
    pack_user(packer, caller);

    /* Only the daemon's owner and root see other users. */
    bool may_see = caller->uid == geteuid() || caller->uid == 0;
    size_t others = 0;
    LIST_EACH(user, &server->clients.users, link)
        others += may_see && user != caller && others < MAX_OTHER_USERS;
    pack_key_array(packer, "other_users", others);
    LIST_EACH(user, &server->clients.users, link) {
        if (user != caller && others > 0) {
            pack_user(packer, user);
            others--;
        }
    }
}

const struct handler status_handler = {.only_asks = true, .pack_reply = pack_status};

static enum progress perform_stop(struct task *task) {
    if (task->client->user->uid != geteuid())
        return PROGRESS_FAIL(&task->error, VKM_DENIED, "only the daemon's owner may stop it");
    server_stop(task->client->server);
    return PROGRESS_DONE;
}

const struct handler stop_handler = {.outlives_client = true, .perform = perform_stop};
