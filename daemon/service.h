/* The daemon's side of systemd's protocols. Without a service manager, they do nothing. */
#pragma once

#include "daemon/server/server.h"

/* Loads libsystemd if a service manager has started the daemon. Call it before the rest. */
bool service_open(struct error *error);
/* Sets *listener to the socket that was passed for the lane in `dir`, or to -1. */
bool service_take_listener(const char *dir, int *listener, struct error *error);
/* Starts to notify the watchdog, whenever the device is idle or has finished some work. */
void service_start_watchdog(uv_loop_t *loop, struct server *server);
void service_say_ready(const char *device);
/* Sends lines of the form NAME=VALUE, as sd_notify(3) describes. */
void service_notify(const char *state);
