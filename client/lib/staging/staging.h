/* The staging area: shared buffers through which a client's ordinary memory reaches the device on
 * the lane. Staging only adds speed. Data that finds no space here goes within the messages. */
#pragma once

#include "client/lib/connection/connection.h"
#include "client/lib/staging/extents.h"

/* A client owns one staging area, which any threads may share. */
struct staging;

struct staging *staging_create(struct connection *connection, struct error *error);
/* Call staging_free() after connection_end(), once every extent is released. NULL is allowed. */
void staging_free(struct staging *staging);
struct connection *staging_connection(const struct staging *staging);

/* staging_reserve() gives NULL if there is no space, as always through nng. On the lane the area
 * then starts to grow, and the call waits for that only with `wait_for_growth`. */
struct extent *staging_reserve(struct staging *staging, uint64_t size, bool wait_for_growth);
/* staging_release() frees the exchange that uses the extent, and releases the extent once that
 * request is answered, since the daemon may use it until then. Either may be NULL. */
void staging_release(struct staging *staging, struct extent *extent, struct exchange *exchange);
