/* The daemon's figures in Prometheus's text format. Anyone on the machine can read them, so none is
 * a single user's. */
#include "daemon/core/task.h"

#include <inttypes.h>
#include <string.h>

#include "proto/printable.h"

#define NS_PER_SECOND 1e9

static void introduce(FILE *out, const char *name, const char *type, const char *help) {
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

static void write_info(FILE *out, const struct server *core) {
    const struct gpu_info *info = gpu_info(core->gpu);
    const struct gpu_description *device = &info->devices[info->index];
    introduce(out, "info", "gauge", "The daemon's release and device, as labels.");
    write_label(out, "vkmill_info{", "release", VKMILL_VERSION);
    write_label(out, ",", "device", device->name);
    write_label(out, ",", "kind", device->kind);
    write_label(out, ",", "driver", device->driver);
    fputs("} 1\n", out);
}

static void write_figures(FILE *out, const struct server *core) {
    const struct pool *device = &core->memory[GPU_MEMORY_DEVICE].pool;
    const struct {
        const char *name, *help;
        uint64_t value;
    } figures[] = {
        {"start_time_seconds", "When the daemon started, since the epoch.",
         core->first_handle / 1000000},
        {"device_ready", "Whether the device takes work: 0 while it is being reset.",
         core_has_device(core)},
        {"device_resets_total", "Times that the device was lost or hung.", core->recovery.resets},
        {"clients", "Open connections.", core->client_count},
        {"clients_limit", "The most connections.", core->settings.quotas.clients},
        {"queued_requests", "Requests that are accepted and not yet answered.", core->task_count},
        {"pipelines", "Kernels that are compiled.", pipelines_count(core->pipelines)},
        {"memory_limit_bytes", "Device memory that the daemon may use.", device->limit},
        {"memory_reserved_bytes", "Device memory that the daemon holds.", device->reserved},
        {"memory_used_bytes", "Device memory in buffers and jobs.", device->used},
        {"shared_memory_limit_bytes", "The most host memory in shared buffers.",
         core->sharing.limit},
        {"shared_memory_used_bytes", "Host memory in shared buffers.", core->sharing.used},
        {"staging_memory_reserved_bytes", "Host memory held for inline data.",
         core->memory[GPU_MEMORY_HOST].pool.reserved},
        {"jobs_total", "Jobs submitted to the device.", core->meters.totals[METER_BATCH_JOBS].sum},
        {"submissions_total", "Batches submitted to the device.",
         core->meters.totals[METER_BATCH_JOBS].count},
        {"dispatches_total", "Kernel dispatches.", core->scheduler.dispatches},
    };
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++) {
        const char *name = figures[i].name;
        introduce(out, name, strstr(name, "_total") ? "counter" : "gauge", figures[i].help);
        fprintf(out, "vkmill_%s %" PRIu64 "\n", name, figures[i].value);
    }
}

static void write_errors(FILE *out, const struct meters *meters) {
    introduce(out, "errors_total", "counter", "Requests and connections answered with an error.");
    for (int status = VKM_OK + 1; status < STATUS_COUNT; status++) {
        if (status != VKM_NO_DAEMON && status != VKM_PENDING && status != VKM_FORKED)
            fprintf(out, "vkmill_errors_total{status=\"%s\"} %" PRIu64 "\n", status_name(status),
                    meters->errors[status]);
    }
}

/* Its edges are the powers of two from `least` to `most`, divided by `unit`. */
static void write_histogram(FILE *out, const char *name, const char *help,
                            const struct tally *tally, uint64_t least, uint64_t most, double unit) {
    introduce(out, name, "histogram", help);
    for (uint64_t edge = least; edge <= most; edge *= 2)
        fprintf(out, "vkmill_%s_bucket{le=\"%.12g\"} %" PRIu64 "\n", name, (double)edge / unit,
                tally_up_to(tally, edge));
    fprintf(out, "vkmill_%s_bucket{le=\"+Inf\"} %" PRIu64 "\n", name, tally->count);
    fprintf(out, "vkmill_%s_sum %.15g\n", name, (double)tally->sum / unit);
    fprintf(out, "vkmill_%s_count %" PRIu64 "\n", name, tally->count);
}

void server_write_metrics(const struct server *core, FILE *out) {
    const struct tally *totals = core->meters.totals;
    const uint64_t shortest_ns = UINT64_C(1) << 12, longest_ns = UINT64_C(1) << 35;
    write_info(out, core);
    write_figures(out, core);
    write_errors(out, &core->meters);
    write_histogram(out, "batch_jobs", "Jobs in a batch.", &totals[METER_BATCH_JOBS], 1,
                    GPU_BATCH_JOBS, 1);
    write_histogram(out, "job_queue_seconds", "From a job's arrival to its submission.",
                    &totals[METER_QUEUE_NS], shortest_ns, longest_ns, NS_PER_SECOND);
    write_histogram(out, "job_latency_seconds", "From a job's arrival to its end on the device.",
                    &totals[METER_LATENCY_NS], shortest_ns, longest_ns, NS_PER_SECOND);
}
