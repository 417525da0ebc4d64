/* The replies to `hello`, `status`, `open` and `list`. */
#include "daemon/core/task.h"

#include <unistd.h>

#include "proto/dtype.h"
#include "proto/unpack.h"

struct figure {
    const char *name;
    uint64_t value;
};

#define COUNT(array) (sizeof(array) / sizeof *(array))

static void pack_figures(msgpack_packer *packer, const struct figure *figures, size_t count) {
    for (size_t i = 0; i < count; i++)
        pack_key_uint(packer, figures[i].name, figures[i].value);
}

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

void report_hello(msgpack_packer *packer, uint64_t id, const struct core *core) {
    static const struct figure limits[] = {
        {"message_bytes", PROTO_MAX_MESSAGE_BYTES},
        {"nesting", PROTO_MAX_NESTING},
        {"values", UNPACK_MAX_VALUES},
        {"steps", PROTO_MAX_STEPS},
        {"dims", VKM_MAX_DIMS},
        {"elements", PROTO_MAX_ELEMENTS},
        {"in_flight", PROTO_MAX_IN_FLIGHT},
        {"in_flight_bytes", CLIENT_MAX_BYTES},
        {"buffers", PROTO_MAX_BUFFERS},
        {"shared_buffers", PROTO_MAX_SHARED_BUFFERS},
        {"named_buffers", PROTO_MAX_NAMED_BUFFERS},
        {"name_bytes", PROTO_MAX_NAME_BYTES},
    };
    reply_pack_ok(packer, id, 5);
    pack_key_string(packer, "release", VKMILL_VERSION);
    pack_key_uints(packer, "protocol_versions", (const uint64_t[]){PROTO_VERSION}, 1);
    pack_key_map(packer, "limits", COUNT(limits));
    pack_figures(packer, limits, COUNT(limits));
    pack_dtypes(packer, core->settings.tuning.has_f64);
    reply_pack_operations(packer);
}

/* The head of a device's map; the caller packs `more` keys after it. */
static void pack_device(msgpack_packer *packer, const struct gpu_info *info, uint32_t index,
                        size_t more) {
    msgpack_pack_map(packer, 4 + more);
    pack_key_uint(packer, "index", index);
    pack_key_string(packer, "name", info->devices[index].name);
    pack_key_string(packer, "kind", info->devices[index].kind);
    pack_key_string(packer, "driver", info->devices[index].driver);
}

static void pack_devices(msgpack_packer *packer, const struct core *core) {
    const struct gpu_info *info = gpu_info(core->gpu);
    pack_string(packer, "device");
    pack_device(packer, info, info->index, 3);
    pack_key_uint(packer, "subgroup_size", core->settings.tuning.subgroup_size);
    pack_key_bool(packer, "single_pass_scan", tuning_single_pass(&core->settings.tuning));
    pack_key_bool(packer, "shares_in_place", core->sharing.imports);

    pack_key_array(packer, "devices", info->device_count);
    for (uint32_t i = 0; i < info->device_count; i++) {
        const char *reason = info->devices[i].reason;
        pack_device(packer, info, i, reason ? 2 : 1);
        pack_key_bool(packer, "usable", !reason);
        if (reason)
            pack_key_string(packer, "reason", reason);
    }
}

static void pack_user(msgpack_packer *packer, const struct user *user) {
    uint64_t named_bytes = 0;
    for (uint32_t i = 0; i < user->catalog.count; i++)
        named_bytes += user->catalog.entries[i]->buffer->size;
    const struct figure figures[] = {
        {"buffer_bytes", user->buffer_bytes},
        {"named_buffers", user->catalog.count},
        {"named_bytes", named_bytes},
    };
    pack_key_map(packer, "user", COUNT(figures));
    pack_figures(packer, figures, COUNT(figures));
}

void report_status(msgpack_packer *packer, uint64_t id, const struct client *caller) {
    const struct core *core = caller->core;
    uint64_t buffers = 0;
    for (const struct client *client = TAILQ_FIRST(&core->clients); client;
         client = TAILQ_NEXT(client, link))
        buffers += client->buffers.count;
    const struct figure counts[] = {
        {"pid", (uint64_t)getpid()},
        {"uptime_seconds", (uv_now(core->loop) - core->started_ms) / 1000},
        {"clients", core->client_count},
        {"buffers", buffers},
        {"queued", core->task_count - 1}, /* all but this request */
        {"pipelines", pipelines_count(core->pipelines)},
        {"jobs", core->scheduler.jobs},
        {"submissions", core->scheduler.submitted},
        {"dispatches", gpu_queue_dispatches(core->scheduler.queue)},
        {"largest_batch", core->scheduler.largest_batch},
    };
    const struct pool *pool = &core->memory[GPU_MEMORY_DEVICE].pool;
    const struct figure memory[] = {
        {"total_bytes", pool->limit},
        {"reserved_bytes", pool->reserved},
        {"used_bytes", pool->used},
    };
    const struct figure shared[] = {
        {"total_bytes", core->sharing.limit},
        {"used_bytes", core->sharing.used},
    };
    reply_pack_ok(packer, id, 6 + COUNT(counts));
    pack_key_string(packer, "release", VKMILL_VERSION);
    pack_devices(packer, core);
    pack_key_map(packer, "memory", COUNT(memory));
    pack_figures(packer, memory, COUNT(memory));
    pack_key_map(packer, "shared_memory", COUNT(shared));
    pack_figures(packer, shared, COUNT(shared));
    pack_user(packer, caller->user);
    pack_figures(packer, counts, COUNT(counts));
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

void report_names(msgpack_packer *packer, uint64_t id, const struct catalog *catalog) {
    reply_pack_ok(packer, id, 1);
    pack_key_array(packer, "names", catalog->count);
    for (uint32_t i = 0; i < catalog->count; i++) {
        msgpack_pack_map(packer, 1 + count_contents(catalog->entries[i]));
        pack_key_string(packer, "name", catalog->entries[i]->name);
        pack_contents(packer, catalog->entries[i]);
    }
}
