#include "daemon/stats/status.h"

#include <unistd.h>

#include "proto/containers.h"
#include "proto/reply.h"

void status_pack_entries(msgpack_packer *packer, const struct named_number *numbers, size_t count) {
    for (size_t i = 0; i < count; i++)
        pack_key_uint(packer, numbers[i].name, numbers[i].value);
}

void status_pack_numbers(msgpack_packer *packer, const char *key,
                         const struct named_number *numbers, size_t count) {
    pack_key_map(packer, key, count);
    status_pack_entries(packer, numbers, count);
}

void status_pack_device(msgpack_packer *packer, const struct gpu_info *info, uint32_t index,
                        size_t more) {
    msgpack_pack_map(packer, 4 + more);
    pack_key_uint(packer, "index", index);
    pack_key_string(packer, "name", info->devices[index].name);
    pack_key_string(packer, "kind", info->devices[index].kind);
    pack_key_string(packer, "driver", info->devices[index].driver);
}

static void pack_devices(msgpack_packer *packer, const struct device *device) {
    const struct gpu_info *info = gpu_info(device->gpu);
    pack_string(packer, "device");
    status_pack_device(packer, info, info->index, 7);
    pack_key_bool(packer, "has_f64", device->settings.tuning.has_f64);
    pack_key_bool(packer, "ready", device_is_ready(device));
    pack_key_uint(packer, "resets", device->resets);
    pack_key_uint(packer, "subgroup_size", device->settings.tuning.subgroup_size);
    pack_key_bool(packer, "single_pass_scan", device->settings.tuning.look_back);
    pack_key_bool(packer, "clock_held", device->clock.is_held);
    pack_key_bool(packer, "shares_in_place", device->shared.imports);

    pack_key_array(packer, "devices", info->device_count);
    for (uint32_t i = 0; i < info->device_count; i++) {
        const char *reason = info->devices[i].reason;
        status_pack_device(packer, info, i, reason ? 2 : 1);
        pack_key_bool(packer, "usable", !reason);
        if (reason)
            pack_key_string(packer, "reason", reason);
    }
}

static void pack_recent(msgpack_packer *packer, const struct counters *counters, uint64_t now_ms) {
    static const char *const names[MEASURE_COUNT] = {[MEASURE_BATCH_JOBS] = "batch_jobs",
                                                     [MEASURE_QUEUE_NS] = "queue_ns",
                                                     [MEASURE_LATENCY_NS] = "latency_ns"};
    pack_key_map(packer, "recent", 1 + MEASURE_COUNT);
    pack_key_uint(packer, "seconds", (now_ms - counters->older_ms) / 1000);
    for (int measure = 0; measure < MEASURE_COUNT; measure++) {
        struct histogram histogram;
        counters_recent(counters, measure, &histogram);
        const struct named_number numbers[] = {
            {"count", histogram.count},
            {"mean", histogram.count ? (histogram.sum + histogram.count / 2) / histogram.count : 0},
            {"p50", histogram_percentile(&histogram, 50)},
            {"p99", histogram_percentile(&histogram, 99)},
            {"max", histogram_percentile(&histogram, 100)},
        };
        status_pack_numbers(packer, names[measure], numbers, COUNT(numbers));
    }
}

static void pack_errors(msgpack_packer *packer, const struct counters *counters) {
    struct named_number numbers[STATUS_COUNT];
    size_t count = 0;
    for (int status = 0; status < STATUS_COUNT; status++) {
        if (counters->errors[status])
            numbers[count++] = (struct named_number){status_name(status), counters->errors[status]};
    }
    status_pack_numbers(packer, "errors", numbers, count);
}

static void pack_polling(msgpack_packer *packer, const struct device *device) {
    const struct polling_counts *counts = &device->polling_counts;
    const struct named_number numbers[] = {
        {"jobs", counts->jobs}, {"fallbacks", counts->fallbacks}, {"launches", counts->launches}};
    pack_key_map(packer, "polling", 1 + COUNT(numbers));
    pack_key_string(packer, "state", device_polling_state(device));
    status_pack_entries(packer, numbers, COUNT(numbers));
}

void status_pack(msgpack_packer *packer, uint64_t id, const struct status *status, size_t more) {
    const struct counters *counters = status->counters;
    const struct device *device = status->device;
    const struct named_number process[] = {
        {"pid", (uint64_t)getpid()},
        {"uptime_seconds", (status->now_ms - counters->started_ms) / 1000},
    };
    const struct named_number counts[] = {
        {"clients", counters->clients},
        {"buffers", status->buffers},
        {"queued", counters->tasks - 1}, /* all but this request */
        {"pipelines", pipelines_count(device->pipelines)},
        {"pending_pipelines", pipelines_pending(device->pipelines)},
        {"jobs", counters->totals[MEASURE_BATCH_JOBS].sum + device->polling_counts.jobs},
        {"submissions", counters->totals[MEASURE_BATCH_JOBS].count},
        {"dispatches", device->scheduler.dispatches},
        {"largest_batch", device->scheduler.largest_batch},
    };
    const struct pool *pool = &device->allocators[GPU_MEMORY_DEVICE].pool;
    const struct named_number memory[] = {
        {"total_bytes", pool->limit},
        {"reserved_bytes", pool->reserved},
        {"used_bytes", pool->used},
    };
    const struct named_number shared[] = {
        {"total_bytes", device->shared.limit},
        {"used_bytes", device->shared.used},
    };
    const struct pool *spill_pool = &device->spill.allocator->pool;
    const struct named_number spill[] = {
        {"total_bytes", spill_pool->limit},
        {"reserved_bytes", spill_pool->reserved},
        {"used_bytes", spill_pool->used},
        {"spilled_bytes", device->spill.spilled_bytes},
    };
    reply_pack_ok(packer, id, 10 + COUNT(process) + COUNT(counts) + more);
    pack_key_string(packer, "release", VKMILL_VERSION);
    pack_key_string(packer, "nng_release", status->nng_release);
    status_pack_entries(packer, process, COUNT(process));
    pack_devices(packer, device);
    status_pack_numbers(packer, "memory", memory, COUNT(memory));
    status_pack_numbers(packer, "shared_memory", shared, COUNT(shared));
    status_pack_numbers(packer, "spill_memory", spill, COUNT(spill));
    status_pack_entries(packer, counts, COUNT(counts));
    pack_polling(packer, device);
    pack_recent(packer, counters, status->now_ms);
    pack_errors(packer, counters);
}
