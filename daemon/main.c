/* vkmilld: starting, running and ending the daemon. */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "daemon/core/core.h"
#include "daemon/core/pipelines.h"
#include "daemon/directory.h"
#include "daemon/log.h"
#include "daemon/options.h"
#include "daemon/transport/lane.h"
#include "daemon/transport/nng.h"
#include "proto/address.h"
#include "proto/device_table.h"

/* libuv's threads that pipeline builds leave free for allocations and copies. */
#define OTHER_THREADS 4
/* How long a stop gives clients to take their replies, and how often it looks. */
#define FLUSH_DEADLINE_MS 3000
#define FLUSH_PERIOD_MS 5

static const int stop_signals[] = {SIGTERM, SIGINT};
#define STOP_SIGNALS (sizeof stop_signals / sizeof *stop_signals)

struct daemon {
    uv_loop_t loop;
    uv_signal_t signals[STOP_SIGNALS];
    struct directory directory;
    struct gpu *gpu;
    struct core *core;
    struct rpc *rpc;
    struct lanes *lanes;
    uv_timer_t flush;
    uint64_t flush_deadline;
};

static int failure(int status, const struct error *error) {
    log_error("%s", error->message);
    return status;
}

/* A closed one's number would go to a client's socket, which would then get the log, or to libuv,
 * which aborts when it closes such a descriptor. */
static void fill_standard_descriptors(void) {
    int fd;
    do
        fd = open("/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}

static int list_devices(void) {
    struct error error;
    struct gpu *gpu = gpu_create(false, &error);
    if (!gpu)
        return failure(EXIT_FAILURE, &error);
    const struct gpu_info *info = gpu_info(gpu);
    device_table_heading();
    for (uint32_t i = 0; i < info->device_count; i++) {
        const struct gpu_description *device = &info->devices[i];
        device_table_row(i, device->kind, device->name, device->driver, device->reason);
    }
    gpu_destroy(gpu);
    return EXIT_SUCCESS;
}

static void on_signal(uv_signal_t *handle, int number) {
    struct daemon *daemon = handle->data;
    log_line("stopping on %s", number == SIGINT ? "SIGINT" : "SIGTERM");
    core_stop(daemon->core);
}

static void on_flush_tick(uv_timer_t *timer) {
    struct daemon *daemon = timer->data;
    if ((rpc_is_flushed(daemon->rpc) && lanes_are_flushed(daemon->lanes)) ||
        uv_now(&daemon->loop) >= daemon->flush_deadline)
        uv_stop(&daemon->loop);
}

static void on_drained(void *context) {
    struct daemon *daemon = context;
    daemon->flush_deadline = uv_now(&daemon->loop) + FLUSH_DEADLINE_MS;
    uv_timer_init(&daemon->loop, &daemon->flush);
    daemon->flush.data = daemon;
    uv_timer_start(&daemon->flush, on_flush_tick, 0, FLUSH_PERIOD_MS);
}

/* Each client takes a descriptor, and the usual soft limit is 1,024. */
static void allow_all_descriptors(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* The callbacks come only once the loop runs, so a signal during the start waits for that. */
static bool watch_signals(struct daemon *daemon, struct error *error) {
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < STOP_SIGNALS; i++) {
        uv_signal_t *handle = &daemon->signals[i];
        int result = uv_signal_init(&daemon->loop, handle);
        handle->data = daemon;
        if (result == 0)
            result = uv_signal_start(handle, on_signal, stop_signals[i]);
        if (result != 0)
            return FAIL(error, VKM_FAILED, "cannot watch for signals: %s", uv_strerror(result));
    }
    return true;
}

static void announce(const struct gpu_info *info, const char *dir, int ready_fd) {
    const struct gpu_description *device = &info->devices[info->index];
    log_line("device %" PRIu32 ": %s (%s)", info->index, device->name, device->driver);
    if (info->traits.device_class == GPU_CLASS_CPU)
        log_line("this device is a CPU, not a GPU: results are right, but slow");
    log_line("listening in %s", dir);
    if (ready_fd < 0)
        return;
    if (write(ready_fd, "\n", 1) != 1)
        log_warning("cannot write to --ready-fd %d: %m", ready_fd);
    close(ready_fd);
    fill_standard_descriptors();
}

static uint64_t usable_memory(void) {
    uint64_t of_cgroup = uv_get_constrained_memory(), total = uv_get_total_memory();
    return of_cgroup && of_cgroup < total ? of_cgroup : total;
}

static int run(struct daemon *daemon, const struct options *options, const char *dir) {
    struct error error;
    if (!watch_signals(daemon, &error))
        return failure(EXIT_FAILURE, &error);
    daemon->gpu = gpu_create(options->validate, &error);
    if (!daemon->gpu || !gpu_open(daemon->gpu, options->device, &error))
        return failure(EXIT_FAILURE, &error);
    const struct gpu_info *info = gpu_info(daemon->gpu);
    struct core_settings settings = {
        .tuning = tuning_for(&info->traits),
        .cache_dir = options->cache_dir,
        .max_memory = options->max_memory,
        .max_shared = options->max_shared ? options->max_shared : usable_memory() / 2,
        .no_import = options->no_import,
        .idle_ms = options->idle_ms,
        .on_drained = on_drained,
        .context = daemon,
    };
    if (options->tune && !tuning_override(&settings.tuning, &info->traits, options->tune, &error))
        return failure(EXIT_USAGE, &error);
    if (!core_create(&daemon->core, &daemon->loop, daemon->gpu, &settings, &error) ||
        !lanes_open(&daemon->lanes, &daemon->loop, daemon->core, dir, &error) ||
        !rpc_open(&daemon->rpc, &daemon->loop, daemon->core, dir, &error))
        return failure(EXIT_FAILURE, &error);
    announce(info, dir, options->ready_fd);
    uv_run(&daemon->loop, UV_RUN_DEFAULT);
    return EXIT_SUCCESS;
}

static int with_complaints(int status) {
    if (!gpu_complaints())
        return status;
    log_error("the validation layer had %u complaints", gpu_complaints());
    return EXIT_FAILURE;
}

static int finish(struct daemon *daemon, int status) {
    lanes_close(daemon->lanes);
    bool stuck = !rpc_close(daemon->rpc);
    /* A new daemon may start while this one gives the device back. */
    directory_release(&daemon->directory);
    if (!core_close(daemon->core))
        status = EXIT_FAILURE;
    if (stuck) {
        log_warning("nng does not close; exiting without it");
        _exit(with_complaints(status));
    }
    /* Stopping its handle gives a signal back its power to kill. */
    for (size_t i = 0; i < STOP_SIGNALS; i++) {
        uv_signal_stop(&daemon->signals[i]);
        signal(stop_signals[i], SIG_IGN);
    }
    core_end_loop(&daemon->loop);
    lanes_destroy(daemon->lanes);
    rpc_destroy(daemon->rpc);
    core_destroy(daemon->core);
    gpu_destroy(daemon->gpu);
    return with_complaints(status);
}

static int serve(const struct options *options) {
    struct daemon daemon = {0};
    struct error error;
    char user_dir[PATH_MAX];
    const char *dir = options->dir ? options->dir : user_dir;
    if ((!options->dir && !address_user_dir(user_dir, sizeof user_dir, &error)) ||
        !directory_claim(&daemon.directory, dir, !options->dir, &error))
        return failure(EXIT_FAILURE, &error);

    allow_all_descriptors();
    char threads[16];
    snprintf(threads, sizeof threads, "%d", PIPELINES_MAX_BUILDS + OTHER_THREADS);
    setenv("UV_THREADPOOL_SIZE", threads, 1);
    int result = uv_loop_init(&daemon.loop);
    if (result == 0)
        return finish(&daemon, run(&daemon, options, dir));
    log_error("cannot start the event loop: %s", uv_strerror(result));
    directory_release(&daemon.directory);
    return EXIT_FAILURE;
}

int main(int argc, char **argv) {
    struct options options;
    struct error error;
    if (!options_parse(&options, argc, argv, &error)) {
        log_error("%s; see vkmilld --help", error.message);
        return EXIT_USAGE;
    }
    fill_standard_descriptors();
    switch (options.action) {
    case ACTION_HELP:
        fputs(options_help, stdout);
        return EXIT_SUCCESS;
    case ACTION_VERSION:
        puts("vkmilld " VKMILL_VERSION);
        return EXIT_SUCCESS;
    case ACTION_LIST_DEVICES:
        return list_devices();
    case ACTION_SERVE:
        break;
    }
    return serve(&options);
}
