/* vkmilld's main(), and the daemon's life: starting, running and ending. */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/base/directory.h"
#include "daemon/base/limits.h"
#include "daemon/base/log.h"
#include "daemon/config.h"
#include "daemon/detach.h"
#include "daemon/device/pipelines.h"
#include "daemon/gpu/clock.h"
#include "daemon/restart.h"
#include "daemon/server/stop.h"
#include "daemon/service.h"
#include "daemon/transport/lane.h"
#include "daemon/transport/metrics.h"
#include "daemon/transport/nng.h"
#include "proto/address.h"
#include "proto/containers.h"
#include "proto/device_table.h"

/* libuv's pool has this many threads beyond those for pipelines, for allocations and copies. */
#define OTHER_THREADS 4
/* How long a stopping daemon gives clients to take their replies, and how often it checks. */
#define FLUSH_DEADLINE_MS 3000
#define FLUSH_PERIOD_MS 5
/* How often the daemon checks that its sockets are still there. */
#define DIRECTORY_WATCH_MS 1000
/* These are --hang-timeout's defaults. A GPU's longest job takes seconds, and a CPU's minutes. */
#define GPU_HANG_MS 30000
#define CPU_HANG_MS 600000

static const int watched_signals[] = {SIGTERM, SIGINT, SIGXCPU, SIGHUP};

struct daemon {
    const struct options *options;
    const struct handover *handover;
    uv_loop_t loop;
    uv_signal_t signals[COUNT(watched_signals)];
    struct directory directory;
    struct gpu *gpu;
    struct server *server;
    struct rpc *rpc;
    struct lanes *lanes;
    struct metrics *metrics;
    uv_timer_t directory_watch;
    uv_timer_t flush;
    uint64_t flush_deadline;
    bool restarts, is_unreachable, lacks_rpc_socket;
};

static int failure(int status, const struct error *error) {
    log_error("%s", error->message);
    return status;
}

static void on_signal(uv_signal_t *handle, int number) {
    struct daemon *daemon = handle->data;
    if (number == SIGHUP) {
        log_line("ignoring SIGHUP; a restart applies new settings");
        return;
    }
    if (number != SIGXCPU)
        log_line("stopping on SIG%s", sigabbrev_np(number));
    else if (!server_is_stopping(daemon->server))
        log_warning("stopping: the daemon has nearly used up its limit of CPU time (ulimit -t)");
    daemon->restarts = false;
    server_stop(daemon->server);
}

static void on_flush_tick(uv_timer_t *timer) {
    struct daemon *daemon = timer->data;
    if ((!server_has_requests(daemon->server) && rpc_is_flushed(daemon->rpc) &&
         lanes_are_flushed(daemon->lanes)) ||
        uv_now(&daemon->loop) >= daemon->flush_deadline)
        uv_stop(&daemon->loop);
}

static void flush_and_leave(struct daemon *daemon) {
    daemon->flush_deadline = uv_now(&daemon->loop) + FLUSH_DEADLINE_MS;
    uv_timer_start(&daemon->flush, on_flush_tick, 0, FLUSH_PERIOD_MS);
}

static void on_drained(void *context) {
    service_notify("STOPPING=1\nSTATUS=Stopping");
    flush_and_leave(context);
}

static void on_abandoned(void *context) {
    struct daemon *daemon = context;
    daemon->restarts = !server_is_stopping(daemon->server) && !daemon->is_unreachable;
    server_stop(daemon->server);
    flush_and_leave(daemon);
}

/* The callbacks come only once the loop runs, so a signal during the start waits for that. */
static bool watch_signals(struct daemon *daemon, struct error *error) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* A write past the limit on a file's size then only fails. */
    for (size_t i = 0; i < COUNT(watched_signals); i++) {
        uv_signal_t *handle = &daemon->signals[i];
        int result = uv_signal_init(&daemon->loop, handle);
        handle->data = daemon;
        if (result == 0)
            result = uv_signal_start(handle, on_signal, watched_signals[i]);
        if (result != 0)
            return FAIL(error, VKM_FAILED, "cannot watch for signals: %s", uv_strerror(result));
    }
    return true;
}

static void on_ready(void *context) {
    struct daemon *daemon = context;
    const struct gpu_info *info = gpu_info(daemon->gpu);
    int ready_fd = daemon->options->ready_fd;
    service_say_ready(info->devices[info->index].name);
    if (ready_fd < 0)
        return;
    if (write(ready_fd, "\n", 1) != 1)
        log_warning("cannot write to --ready-fd %d: %m", ready_fd);
    /* The number may be a standard stream's, which another thread must never find free. */
    int null = ready_fd <= STDERR_FILENO ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;
    if (null >= 0)
        dup2(null, ready_fd);
    close(null >= 0 ? null : ready_fd);
}

/* A logout or a cleaner of /tmp may remove the sockets. Clients that are connected lose nothing by
 * that, and a new daemon can serve the others as soon as this one lets go of the directory. */
static void on_directory_watch(uv_timer_t *timer) {
    struct daemon *daemon = timer->data;
    struct directory *directory = &daemon->directory;
    if (directory_has_lost(&directory->lane)) {
        log_error("%s was removed or replaced, so no new client can connect; the daemon will exit "
                  "after its present ones",
                  directory->lane.path);
        uv_timer_stop(timer);
        daemon->is_unreachable = true;
        directory_release(directory);
        server_stop_when_unused(daemon->server);
    } else if (!daemon->lacks_rpc_socket && directory_has_lost(&directory->rpc)) {
        log_error(
            "%s was removed or replaced, so no new client can connect through nng until a restart",
            directory->rpc.path);
        daemon->lacks_rpc_socket = true;
    }
}

static void announce(const struct gpu_info *info, const char *dir) {
    const struct gpu_description *device = &info->devices[info->index];
    log_line("device %" PRIu32 ": %s (%s)", info->index, device->name, device->driver);
    if (info->traits.device_class == GPU_CLASS_CPU)
        log_at(LOG_NOTICE, "this device is a CPU, not a GPU: results are right, but slow");
    log_line("listening in %s", dir);
}

static uint64_t usable_memory(void) {
    uint64_t of_cgroup = uv_get_constrained_memory(), total = uv_get_total_memory();
    return of_cgroup && of_cgroup < total ? of_cgroup : total;
}

static struct server_settings settings_for(struct daemon *daemon, const struct gpu_info *info) {
    const struct options *options = daemon->options;
    uint64_t default_hang_ms =
        info->traits.device_class == GPU_CLASS_CPU ? CPU_HANG_MS : GPU_HANG_MS;
    return (struct server_settings){
        .device.tuning = tuning_for(&info->traits),
        .device.cache_dir = options->cache_dir,
        .nng_release = rpc_nng_release(),
        .quotas = options_quotas(options, info->memory_size, usable_memory()),
        .restart = daemon->handover->state,
        .device.no_import = options->no_import,
        .device.warms_up = options->warm_up,
        .device.holds_clock = !options->no_clock_hold,
        .device.hang_ms = options->hang_ms ? options->hang_ms : default_hang_ms,
        .idle_ms = options->idle_ms,
        .on_ready = on_ready,
        .on_drained = on_drained,
        .on_abandoned = on_abandoned,
        .context = daemon,
    };
}

static bool open_transports(struct daemon *daemon, struct error *error) {
    uint16_t port = (uint16_t)daemon->options->metrics_port;
    return (!port || metrics_open(&daemon->metrics, &daemon->loop, daemon->server, port, error)) &&
           lanes_open(&daemon->lanes, &daemon->loop, daemon->server, &daemon->directory, error) &&
           rpc_open(&daemon->rpc, &daemon->loop, daemon->server, &daemon->directory, error);
}

static uint64_t model_of(const struct gpu *gpu) {
    const struct gpu_identity *identity = &gpu_info(gpu)->identity;
    return (uint64_t)identity->vendor << 32 | identity->device;
}

static int run(struct daemon *daemon) {
    const struct options *options = daemon->options;
    struct error error;
    uv_timer_init(&daemon->loop, &daemon->flush);
    daemon->flush.data = daemon;
    if (!watch_signals(daemon, &error))
        return failure(EXIT_FAILURE, &error);
    daemon->gpu = gpu_create(options->validate, &error);
    if (!daemon->gpu || !gpu_open(daemon->gpu, options->device, &error))
        return failure(EXIT_FAILURE, &error);
    const struct gpu_info *info = gpu_info(daemon->gpu);
    if (daemon->handover->lock >= 0 && model_of(daemon->gpu) != daemon->handover->model) {
        log_error("the device is gone, and %s is another", info->devices[info->index].name);
        return EXIT_FAILURE;
    }
    struct server_settings settings = settings_for(daemon, info);
    settings.device.tuning.polling &= info->suits_polling;
    if (options->tune &&
        !tuning_override(&settings.device.tuning, &info->traits, options->tune, &error))
        return failure(EXIT_USAGE, &error);
    settings.device.tuning.polling &= !options->no_polling;
    if (!server_create(&daemon->server, &daemon->loop, daemon->gpu, &settings, &error) ||
        !open_transports(daemon, &error))
        return failure(EXIT_FAILURE, &error);
    announce(info, daemon->directory.path);
    service_start_watchdog(&daemon->loop, daemon->server);
    uv_timer_init(&daemon->loop, &daemon->directory_watch);
    daemon->directory_watch.data = daemon;
    uv_timer_start(&daemon->directory_watch, on_directory_watch, DIRECTORY_WATCH_MS,
                   DIRECTORY_WATCH_MS);
    uv_run(&daemon->loop, UV_RUN_DEFAULT);
    return daemon->is_unreachable ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* Exits or restarts with no cleaning up, since any call into the driver could block for good. */
static _Noreturn void leave_device(struct daemon *daemon) {
    directory_remove_sockets(&daemon->directory);
    if (!daemon->restarts)
        _exit(EXIT_FAILURE);
    log_at(LOG_NOTICE, "restarting, which ends every connection");
    service_notify("STATUS=Restarting to get the device back");
    signal(SIGHUP, SIG_IGN); /* Unlike a handler, this outlasts the exec. */
    const struct handover handover = {device_restart_state(server_device(daemon->server)),
                                      daemon->directory.lock, model_of(daemon->gpu)};
    restart(&handover, daemon->options, daemon->directory.passed_lane);
}

static int finish(struct daemon *daemon, int status) {
    if (daemon->server && server_device(daemon->server)->state == DEVICE_ABANDONED)
        leave_device(daemon);
    directory_remove_sockets(&daemon->directory);
    lanes_close(daemon->lanes);
    rpc_close(daemon->rpc);
    /* A new daemon may start while this one gives the device back. */
    directory_release(&daemon->directory);
    server_close(daemon->server);
    if (daemon->server && server_device(daemon->server)->is_stalled)
        _exit(status);
    /* Stopping a signal's handle restores the default action, which would kill the daemon. */
    for (size_t i = 0; i < COUNT(watched_signals); i++) {
        uv_signal_stop(&daemon->signals[i]);
        signal(watched_signals[i], SIG_IGN);
    }
    server_end_loop(&daemon->loop);
    metrics_destroy(daemon->metrics);
    lanes_destroy(daemon->lanes);
    rpc_destroy(daemon->rpc);
    server_destroy(daemon->server);
    gpu_destroy(daemon->gpu);
    if (!gpu_validation_messages())
        return status;
    log_error("the validation layer had %u complaints", gpu_validation_messages());
    return EXIT_FAILURE;
}

/* Runs the daemon until it stops, and returns the exit status. */
static int serve(const struct options *options, const struct handover *handover) {
    struct daemon daemon = {.options = options, .handover = handover};
    struct directory *directory = &daemon.directory;
    struct error error;
    signal(SIGHUP, SIG_IGN);
    char user_dir[PATH_MAX];
    directory->path = options->dir ? options->dir : user_dir;
    directory->group = options->group;
    directory->lock = handover->lock;
    if (!options->dir && options->group != NO_GROUP) {
        log_error("--group needs --dir, since the default directory is closed to other users");
        return EXIT_USAGE;
    }
    if ((!options->dir && !address_user_dir(user_dir, sizeof user_dir, &error)) ||
        !service_open(&error))
        return failure(EXIT_FAILURE, &error);
    if (!service_take_listener(directory->path, &directory->passed_lane, &error))
        return failure(EXIT_USAGE, &error);
    if (!directory_claim(directory, !options->dir, &error))
        return failure(EXIT_FAILURE, &error);

    limits_allow_all_descriptors();
    if (limits_in_force().text[0])
        log_warning("running under %s, which holds for all clients' work together",
                    limits_in_force().text);
    char threads[16];
    snprintf(threads, sizeof threads, "%d", PIPELINES_MAX_BUILDS + OTHER_THREADS);
    setenv("UV_THREADPOOL_SIZE", threads, 1);
    int result = uv_loop_init(&daemon.loop);
    if (result == 0)
        return finish(&daemon, run(&daemon));
    log_error("cannot start the event loop: %s", uv_strerror(result));
    directory_release(&daemon.directory);
    return EXIT_FAILURE;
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

/* Opens /dev/null in place of any closed standard stream. Its number would otherwise go to a
 * client's socket, which would get the log, or to libuv, which aborts when it closes one. */
static void fill_standard_descriptors(void) {
    int fd;
    do
        fd = open("/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}

int main(int argc, char **argv) {
    if (argc == 1 && strcmp(argv[0], GPU_CLOCK_PROGRAM) == 0)
        return gpu_clock_main();
    struct options options;
    struct error error;
    const struct handover handover = restart_init(argv);
    bool restarted = handover.lock >= 0;
    log_open();
    if (!options_parse(&options, argc, argv, restarted, &error)) {
        log_error("%s; see vkmilld --help", error.message);
        return EXIT_USAGE;
    }
    fill_standard_descriptors();
    if (options.help) {
        options_print_help();
        return EXIT_SUCCESS;
    }
    if (options.version) {
        printf("vkmilld " VKMILL_VERSION "\nnng %s\n", rpc_nng_release());
        return EXIT_SUCCESS;
    }
    if (options.list_devices)
        return list_devices();
    if (!restarted && !config_load(&options, &error))
        return failure(EXIT_USAGE, &error);
    if (options.detach && !detach(&options.ready_fd, &error))
        return failure(EXIT_FAILURE, &error);
    return serve(&options, &handover);
}
