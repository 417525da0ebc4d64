#include "daemon/service.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "daemon/base/library.h"
#include "proto/address.h"
#include "proto/printable.h"

/* This is twice as often as systemd advises, so that a job that spans one check raises no alarm. */
#define CHECKS_PER_WATCHDOG 4

#define SYSTEMD_FUNCTIONS(X)                                                                       \
    X(sd_is_socket_unix) X(sd_listen_fds) X(sd_notify) X(sd_watchdog_enabled)

/* The pointers stay NULL unless a service manager has started the daemon. */
static struct { SYSTEMD_FUNCTIONS(LIBRARY_POINTER) } systemd;

bool service_open(struct error *error) {
#define ENTRY(name) {#name, &systemd.name},
    static const struct library_function functions[] = {SYSTEMD_FUNCTIONS(ENTRY){0}};
    return !(getenv("NOTIFY_SOCKET") || getenv("LISTEN_FDS")) ||
           library_load("libsystemd.so.0", "libsystemd0", functions, error);
}

void service_notify(const char *state) {
    if (systemd.sd_notify)
        systemd.sd_notify(false, state);
}

/* Compares files, since the two paths may be spelt differently, as with /var/run for /run. */
static bool is_bound_at(int socket, const char *path) {
    struct sockaddr_un bound = {0};
    struct stat found, wanted;
    return getsockname(socket, (struct sockaddr *)&bound, &(socklen_t){sizeof bound - 1}) == 0 &&
           stat(bound.sun_path, &found) == 0 && stat(path, &wanted) == 0 &&
           found.st_dev == wanted.st_dev && found.st_ino == wanted.st_ino;
}

bool service_take_listener(const char *dir, int *listener, struct error *error) {
    struct sockaddr_un lane;
    int count = systemd.sd_listen_fds ? systemd.sd_listen_fds(false) : 0;
    *listener = -1;
    if (count == 0)
        return true;
    if (!address_lane(dir, &lane, error))
        return false;
    if (count != 1 ||
        systemd.sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_SEQPACKET, 1, NULL, 0) <= 0 ||
        !is_bound_at(SD_LISTEN_FDS_START, lane.sun_path))
        return BAD(error, "the service manager must pass one socket, ListenSequentialPacket=%s",
                   lane.sun_path);
    *listener = SD_LISTEN_FDS_START;
    return true;
}

static void on_watchdog_due(uv_timer_t *timer) {
    static struct progress_mark mark;
    if (device_made_progress(server_device(timer->data), &mark))
        service_notify("WATCHDOG=1");
}

void service_start_watchdog(uv_loop_t *loop, struct server *server) {
    static uv_timer_t watchdog;
    uint64_t microseconds = 0;
    if (!systemd.sd_watchdog_enabled || systemd.sd_watchdog_enabled(false, &microseconds) <= 0)
        return;
    uv_timer_init(loop, &watchdog);
    watchdog.data = server;
    uv_timer_start(&watchdog, on_watchdog_due, 0,
                   MAX(microseconds / 1000 / CHECKS_PER_WATCHDOG, 1));
}

void service_say_ready(const char *device) {
    char state[512] = "READY=1\nSTATUS=Serving on ";
    size_t used = strlen(state);
    printable_copy(state + used, sizeof state - used, device, strlen(device));
    service_notify(state);
}
