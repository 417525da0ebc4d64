/* The daemon's side of systemd's protocols. Under no service manager, none does anything. */
#ifndef DAEMON_SERVICE_H
#define DAEMON_SERVICE_H

#include "daemon/server/server.h"

struct service {
    struct server *core;
    uv_timer_t watchdog;
    struct progress_mark progress_mark;
};

/* Loads libsystemd if a service manager has started the daemon. Call it before the rest. */
bool service_open(struct error *error);
/* Sets *listener to the socket that was passed for the lane in `dir`, or to -1. */
bool service_take_listener(const char *dir, int *listener, struct error *error);
/* From here on, the watchdog hears from the daemon while its device is idle or finishing work. */
void service_start_watchdog(struct service *service, uv_loop_t *loop, struct server *core);
void service_say_ready(const char *device);
void service_say_restarting(void);
void service_say_stopping(void);

#endif
