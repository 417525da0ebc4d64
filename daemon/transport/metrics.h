/* An HTTP server of GET /metrics on a loopback port. It accepts no jobs, and runs on the loop. */
#pragma once

#include "daemon/server/server.h"

struct metrics;

/* Sets *metrics even when it fails, since the loop may by then hold its handles. */
bool metrics_open(struct metrics **metrics, uv_loop_t *loop, const struct server *server,
                  uint16_t port, struct error *error);
/* Closes the port once the loop has ended. Accepts NULL. */
void metrics_destroy(struct metrics *metrics);
