/* GET /metrics on a loopback port. It takes no work. */
#ifndef TRANSPORT_METRICS_H
#define TRANSPORT_METRICS_H

#include "daemon/server/server.h"

struct metrics;

/* Sets *metrics even when it fails, since the loop may by then hold handles of it. */
bool metrics_open(struct metrics **metrics, uv_loop_t *loop, const struct server *core,
                  uint16_t port, struct error *error);
/* Once the loop has ended. Takes NULL. */
void metrics_destroy(struct metrics *metrics);

#endif
