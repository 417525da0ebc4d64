/* The server takes clients' requests from the transports and runs them on the device. These
 * functions start it, watch it and end it, on the event loop's thread. stop.h has those that stop
 * it. */
#pragma once

#include <stdio.h>

#include "daemon/server/settings.h"

struct server;

/* server_create() sets *result even when it fails, since the loop may by then hold its handles. */
bool server_create(struct server **result, uv_loop_t *loop, struct gpu *gpu,
                   const struct server_settings *settings, struct error *error);

const struct device *server_device(const struct server *server);
bool server_has_requests(const struct server *server);
void server_write_metrics(const struct server *server, FILE *out);

/* The owner calls these three in order, after the transports have closed. `server` may be NULL.
 * server_end_loop() closes every handle, and waits for libuv's threads. */
void server_close(struct server *server);
void server_end_loop(uv_loop_t *loop);
void server_destroy(struct server *server);
