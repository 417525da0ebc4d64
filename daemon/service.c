#include "daemon/service.h"

#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "proto/address.h"
#include "proto/printable.h"

/* Twice as often as systemd advises, so that a long job that spans one look is no alarm. */
#define LOOKS_PER_WATCHDOG 4

/* The two paths may be spelt differently, as with /var/run for /run. */
static bool is_bound_at(int socket, const char *path) {
    struct sockaddr_un bound = {0};
    struct stat found, wanted;
    return getsockname(socket, (struct sockaddr *)&bound, &(socklen_t){sizeof bound - 1}) == 0 &&
           stat(bound.sun_path, &found) == 0 && stat(path, &wanted) == 0 &&
           found.st_dev == wanted.st_dev && found.st_ino == wanted.st_ino;
}

bool service_take_listener(const char *dir, int *listener, struct error *error) {
    struct sockaddr_un lane;
    int count = sd_listen_fds(false);
    *listener = -1;
    if (count == 0)
        return true;
    if (!address_lane(dir, &lane, error))
        return false;
    if (count != 1 || sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_SEQPACKET, 1, NULL, 0) <= 0 ||
        !is_bound_at(SD_LISTEN_FDS_START, lane.sun_path))
        return FAIL(error, VKM_BAD_ARGUMENT,
                    "the service manager must pass one socket, ListenSequentialPacket=%s",
                    lane.sun_path);
    *listener = SD_LISTEN_FDS_START;
    return true;
}

static void on_watchdog_due(uv_timer_t *timer) {
    struct service *service = timer->data;
    if (core_made_progress(service->core, &service->progress_mark))
        sd_notify(false, "WATCHDOG=1");
}

void service_start_watchdog(struct service *service, uv_loop_t *loop, struct core *core) {
    uint64_t microseconds = 0;
    if (sd_watchdog_enabled(false, &microseconds) <= 0)
        return;
    service->core = core;
    uv_timer_init(loop, &service->watchdog);
    service->watchdog.data = service;
    uv_timer_start(&service->watchdog, on_watchdog_due, 0,
                   MAX(microseconds / 1000 / LOOKS_PER_WATCHDOG, 1));
}

void service_say_ready(const char *device) {
    char name[512];
    printable_copy(name, sizeof name, device, strlen(device));
    sd_notifyf(false, "READY=1\nSTATUS=Serving on %s", name);
}

void service_say_restarting(void) {
    sd_notify(false, "STATUS=Restarting to get the device back");
}

void service_say_stopping(void) {
    sd_notify(false, "STOPPING=1\nSTATUS=Stopping");
}
