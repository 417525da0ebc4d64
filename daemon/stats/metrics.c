#include "daemon/stats/metrics.h"

#include <inttypes.h>
#include <string.h>

#include "proto/clock.h"
#include "proto/containers.h"
#include "proto/printable.h"

static void write_heading(FILE *out, const char *name, const char *type, const char *help) {
    fprintf(out, "# HELP vkmill_%s %s\n# TYPE vkmill_%s %s\n", name, help, name, type);
}

static void write_label(FILE *out, const char *before, const char *name, const char *value) {
    char text[1024];
    printable_copy(text, sizeof text, value, strlen(value));
    fprintf(out, "%s%s=\"", before, name);
    for (const char *c = text; *c; c++)
        fprintf(out, "%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
    fputc('"', out);
}

static void write_info(FILE *out, const struct gpu_info *info) {
    const struct gpu_description *device = &info->devices[info->index];
    write_heading(out, "info", "gauge", "The daemon's release and device, as labels.");
    write_label(out, "vkmill_info{", "release", VKMILL_VERSION);
    write_label(out, ",", "device", device->name);
    write_label(out, ",", "kind", device->kind);
    write_label(out, ",", "driver", device->driver);
    fputs("} 1\n", out);
}

static void write_values(FILE *out, const struct counters *counters, const struct device *device,
                         uint64_t max_clients) {
    const struct pool *pool = &device->allocators[GPU_MEMORY_DEVICE].pool;
    const struct {
        const char *name, *help;
        uint64_t value;
    } values[] = {
        {"start_time_seconds", "When the daemon started, since the epoch.", counters->start_time},
        {"device_ready", "Whether the device takes work: 0 while it is being reset.",
         device_is_ready(device)},
        {"device_resets_total", "Times that the device was lost or hung.", device->resets},
        {"clients", "Open connections.", counters->clients},
        {"clients_limit", "The most connections.", max_clients},
        {"queued_requests", "Requests that are accepted and not yet answered.", counters->tasks},
        {"pipelines", "Kernels that are compiled.", pipelines_count(device->pipelines)},
        {"memory_limit_bytes", "Device memory that the daemon may use.", pool->limit},
        {"memory_reserved_bytes", "Device memory that the daemon holds.", pool->reserved},
        {"memory_used_bytes", "Device memory in buffers and jobs.", pool->used},
        {"shared_memory_limit_bytes", "The most host memory in shared buffers.",
         device->shared.limit},
        {"shared_memory_used_bytes", "Host memory in shared buffers.", device->shared.used},
        {"staging_memory_reserved_bytes", "Host memory held for inline data.",
         device->allocators[GPU_MEMORY_HOST].pool.reserved},
        {"spill_memory_limit_bytes", "The most host memory in place of device memory.",
         device->spill.allocator->pool.limit},
        {"spill_memory_reserved_bytes", "Host memory held in place of device memory.",
         device->spill.allocator->pool.reserved},
        {"spilled_bytes_total", "Arrays and scratch that did not fit on the device.",
         device->spill.spilled_bytes},
        {"jobs_total", "Jobs given to the device.",
         counters->totals[MEASURE_BATCH_JOBS].sum + device->polling_counts.jobs},
        {"polled_jobs_total", "Jobs that the polling kernel served.", device->polling_counts.jobs},
        {"polling_fallbacks_total", "Jobs that the polling kernel was given, and did not serve.",
         device->polling_counts.fallbacks},
        {"submissions_total", "Batches submitted to the device.",
         counters->totals[MEASURE_BATCH_JOBS].count},
        {"dispatches_total", "Kernel dispatches.", device->scheduler.dispatches},
    };
    for (size_t i = 0; i < COUNT(values); i++) {
        const char *name = values[i].name;
        write_heading(out, name, strstr(name, "_total") ? "counter" : "gauge", values[i].help);
        fprintf(out, "vkmill_%s %" PRIu64 "\n", name, values[i].value);
    }
}

static void write_errors(FILE *out, const struct counters *counters) {
    write_heading(out, "errors_total", "counter",
                  "Requests and connections answered with an error.");
    for (int status = VKM_OK + 1; status < STATUS_COUNT; status++) {
        if (status != VKM_NO_DAEMON && status != VKM_PENDING && status != VKM_FORKED)
            fprintf(out, "vkmill_errors_total{status=\"%s\"} %" PRIu64 "\n", status_name(status),
                    counters->errors[status]);
    }
}

/* The buckets' edges are the powers of two from `least` to `most`, divided by `unit`. */
static void write_histogram(FILE *out, const char *name, const char *help,
                            const struct histogram *histogram, uint64_t least, uint64_t most,
                            double unit) {
    write_heading(out, name, "histogram", help);
    for (uint64_t edge = least; edge <= most; edge *= 2)
        fprintf(out, "vkmill_%s_bucket{le=\"%.12g\"} %" PRIu64 "\n", name, (double)edge / unit,
                histogram_up_to(histogram, edge));
    fprintf(out, "vkmill_%s_bucket{le=\"+Inf\"} %" PRIu64 "\n", name, histogram->count);
    fprintf(out, "vkmill_%s_sum %.15g\n", name, (double)histogram->sum / unit);
    fprintf(out, "vkmill_%s_count %" PRIu64 "\n", name, histogram->count);
}

void metrics_write(FILE *out, const struct counters *counters, const struct device *device,
                   uint64_t max_clients) {
    const struct histogram *totals = counters->totals;
    const uint64_t shortest_ns = UINT64_C(1) << 12, longest_ns = UINT64_C(1) << 35;
    write_info(out, gpu_info(device->gpu));
    write_values(out, counters, device, max_clients);
    write_errors(out, counters);
    write_histogram(out, "batch_jobs", "Jobs in a batch.", &totals[MEASURE_BATCH_JOBS], 1,
                    GPU_BATCH_JOBS, 1);
    write_histogram(out, "job_queue_seconds", "From a job's arrival to its submission.",
                    &totals[MEASURE_QUEUE_NS], shortest_ns, longest_ns, NS_PER_SECOND);
    write_histogram(out, "job_latency_seconds", "From a job's arrival to its end on the device.",
                    &totals[MEASURE_LATENCY_NS], shortest_ns, longest_ns, NS_PER_SECOND);
}
