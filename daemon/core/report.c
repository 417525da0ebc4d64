/* The replies to `hello`, `reserve`, `open` and `list`. */
#include "daemon/core/task.h"

#include <sys/param.h>

#include "daemon/core/figures.h"
#include "daemon/limits.h"
#include "proto/dtype.h"
#include "proto/unpack.h"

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

void report_device(msgpack_packer *packer, const struct gpu_info *info, uint32_t index,
                   size_t more) {
    msgpack_pack_map(packer, 4 + more);
    pack_key_uint(packer, "index", index);
    pack_key_string(packer, "name", info->devices[index].name);
    pack_key_string(packer, "kind", info->devices[index].kind);
    pack_key_string(packer, "driver", info->devices[index].driver);
}

void report_hello(msgpack_packer *packer, uint64_t id, const struct server *core) {
    const struct quotas *quotas = &core->settings.quotas;
    const struct figure limits[] = {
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
        {"client_memory_bytes", MIN(quotas->client_memory, quotas->user_memory)},
        {"client_shared_bytes", MIN(quotas->client_shared, quotas->user_shared)},
        {"user_memory_bytes", quotas->user_memory},
        {"user_shared_bytes", quotas->user_shared},
        {"user_clients", quotas->user_clients},
        {"user_queue", quotas->user_queue},
        {"user_queue_bytes", quotas->user_queue_bytes},
    };
    reply_pack_ok(packer, id, 7);
    pack_key_string(packer, "release", VKMILL_VERSION);
    pack_key_uints(packer, "protocol_versions", (const uint64_t[]){PROTO_VERSION}, 1);
    pack_key_figures(packer, "limits", limits, COUNT(limits));
    pack_key_string(packer, "ulimits", limits_in_force().text);
    pack_string(packer, "device");
    report_device(packer, gpu_info(core->gpu), gpu_info(core->gpu)->index, 1);
    pack_key_bool(packer, "has_f64", core->settings.tuning.has_f64);
    pack_dtypes(packer, core->settings.tuning.has_f64);
    reply_pack_operations(packer);
}

static size_t count_contents(const struct named *named) {
    return named->type.dtype == VKM_NO_DTYPE ? 1 : 3;
}

static void pack_contents(msgpack_packer *packer, const struct named *named) {
    pack_key_uint(packer, "size", named->buffer->size);
    if (named->type.dtype != VKM_NO_DTYPE)
        reply_pack_type(packer, &named->type);
}

void report_opened(msgpack_packer *packer, const struct task *task) {
    reply_pack_ok(packer, task->request.id, 1 + count_contents(task->opened));
    pack_key_uint(packer, "buffer", task->request.buffer);
    pack_contents(packer, task->opened);
}

void report_reserved(msgpack_packer *packer, const struct task *task) {
    reply_pack_ok(packer, task->request.id, 1);
    pack_key_array(packer, "buffers", task->new_buffers);
    for (uint32_t i = 0; i < task->new_buffers; i++)
        msgpack_pack_uint64(packer, task->request.buffer + i);
}

static void pack_named(msgpack_packer *packer, const struct named *named) {
    msgpack_pack_map(packer, 1 + count_contents(named));
    pack_key_string(packer, "name", named->name);
    pack_contents(packer, named);
}

void report_names(msgpack_packer *packer, const struct task *task) {
    const struct catalog *catalog = &task->client->user->catalog;
    const struct naming *only = task->request.naming;
    struct error unused;
    const struct named *found = only ? catalog_find(catalog, only->name, &unused) : NULL;
    reply_pack_ok(packer, task->request.id, 1);
    pack_key_array(packer, "names", only ? found != NULL : catalog->count);
    if (found)
        pack_named(packer, found);
    for (uint32_t i = 0; !only && i < catalog->count; i++)
        pack_named(packer, catalog->entries[i]);
}
