/* The reply to `status`. */
#include "daemon/core/task.h"

#include <unistd.h>

#include "daemon/core/figures.h"

/* It keeps the reply well within the protocol's limit on values. */
#define MAX_USERS_SHOWN 1024

static void pack_devices(msgpack_packer *packer, const struct server *core) {
    const struct gpu_info *info = gpu_info(core->gpu);
    pack_string(packer, "device");
    report_device(packer, info, info->index, 7);
    pack_key_bool(packer, "has_f64", core->settings.tuning.has_f64);
    pack_key_bool(packer, "ready", core_has_device(core));
    pack_key_uint(packer, "resets", core->recovery.resets);
    pack_key_uint(packer, "subgroup_size", core->settings.tuning.subgroup_size);
    pack_key_bool(packer, "single_pass_scan", tuning_single_pass(&core->settings.tuning));
    pack_key_bool(packer, "clock_held", core->warmth.is_held);
    pack_key_bool(packer, "shares_in_place", core->sharing.imports);

    pack_key_array(packer, "devices", info->device_count);
    for (uint32_t i = 0; i < info->device_count; i++) {
        const char *reason = info->devices[i].reason;
        report_device(packer, info, i, reason ? 2 : 1);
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
        {"uid", user->uid},
        {"clients", user->connected},
        {"queued_jobs", user->jobs},
        {"queued_bytes", user->message_bytes},
        {"buffer_bytes", user->buffers.held},
        {"scratch_bytes", user->scratch_bytes},
        {"shared_bytes", user->shared.bytes},
        {"named_buffers", user->catalog.count},
        {"named_bytes", named_bytes},
    };
    msgpack_pack_map(packer, COUNT(figures));
    pack_figures(packer, figures, COUNT(figures));
}

/* Only the daemon's owner and root see other users. */
static void pack_users(msgpack_packer *packer, const struct client *caller) {
    pack_string(packer, "user");
    pack_user(packer, caller->user);
    const struct user *others[MAX_USERS_SHOWN];
    size_t count = 0;
    bool may_see = caller->user->uid == geteuid() || caller->user->uid == 0;
    for (const struct user *user = LIST_FIRST(&caller->core->users);
         may_see && user && count < MAX_USERS_SHOWN; user = LIST_NEXT(user, link)) {
        if (user != caller->user)
            others[count++] = user;
    }
    pack_key_array(packer, "other_users", count);
    for (size_t i = 0; i < count; i++)
        pack_user(packer, others[i]);
}

static void pack_recent(msgpack_packer *packer, const struct server *core) {
    static const char *const names[METER_COUNT] = {[METER_BATCH_JOBS] = "batch_jobs",
                                                   [METER_QUEUE_NS] = "queue_ns",
                                                   [METER_LATENCY_NS] = "latency_ns"};
    pack_key_map(packer, "recent", 1 + METER_COUNT);
    pack_key_uint(packer, "seconds", (uv_now(core->loop) - core->meters.older_ms) / 1000);
    for (int meter = 0; meter < METER_COUNT; meter++) {
        struct tally tally;
        meters_recent(&core->meters, meter, &tally);
        const struct figure figures[] = {
            {"count", tally.count},
            {"mean", tally.count ? (tally.sum + tally.count / 2) / tally.count : 0},
            {"p50", tally_percentile(&tally, 50)},
            {"p99", tally_percentile(&tally, 99)},
            {"max", tally_percentile(&tally, 100)},
        };
        pack_key_figures(packer, names[meter], figures, COUNT(figures));
    }
}

static void pack_errors(msgpack_packer *packer, const struct meters *meters) {
    struct figure figures[STATUS_COUNT];
    size_t count = 0;
    for (int status = 0; status < STATUS_COUNT; status++) {
        if (meters->errors[status])
            figures[count++] = (struct figure){status_name(status), meters->errors[status]};
    }
    pack_key_figures(packer, "errors", figures, count);
}

void report_status(msgpack_packer *packer, uint64_t id, const struct client *caller) {
    const struct server *core = caller->core;
    uint64_t buffers = 0;
    for (const struct client *client = TAILQ_FIRST(&core->clients); client;
         client = TAILQ_NEXT(client, link))
        buffers += client->buffers.count;
    const struct figure process[] = {
        {"pid", (uint64_t)getpid()},
        {"uptime_seconds", (uv_now(core->loop) - core->started_ms) / 1000},
    };
    const struct figure counts[] = {
        {"clients", core->client_count},
        {"buffers", buffers},
        {"queued", core->task_count - 1}, /* all but this request */
        {"pipelines", pipelines_count(core->pipelines)},
        {"pending_pipelines", pipelines_pending(core->pipelines)},
        {"jobs", core->meters.totals[METER_BATCH_JOBS].sum},
        {"submissions", core->meters.totals[METER_BATCH_JOBS].count},
        {"dispatches", core->scheduler.dispatches},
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
    reply_pack_ok(packer, id, 10 + COUNT(process) + COUNT(counts));
    pack_key_string(packer, "release", VKMILL_VERSION);
    pack_key_string(packer, "nng_release", core->settings.nng_release);
    pack_figures(packer, process, COUNT(process));
    pack_devices(packer, core);
    pack_key_figures(packer, "memory", memory, COUNT(memory));
    pack_key_figures(packer, "shared_memory", shared, COUNT(shared));
    pack_figures(packer, counts, COUNT(counts));
    pack_recent(packer, core);
    pack_errors(packer, &core->meters);
    pack_users(packer, caller);
}
