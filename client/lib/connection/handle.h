/* The requests that make and free the daemon's buffers, which a connection knows by handle. */
#pragma once

#include "client/lib/base/mapping.h"
#include "client/lib/connection/connection.h"

/* handle_start() maps new memory of that kind, and asks the daemon to make a shared buffer of it.
 * For MAPPING_NONE it asks for a resident buffer. The caller closes the mapping in any case. */
struct exchange *handle_start(struct connection *connection, uint64_t size, enum mapping_kind kind,
                              struct mapping *mapping, struct error *error);
/* handle_await() waits for the handle that that request brings, and frees the exchange.
 * handle_read() takes the handle from a reply. For NULL, both fail and leave `error` alone. */
bool handle_await(struct exchange *exchange, uint64_t *handle, struct error *error);
bool handle_read(const msgpack_object *reply, uint64_t *handle, struct error *error);
/* handle_free() asks the daemon to free the buffer, and does not wait for the answer. */
void handle_free(struct connection *connection, uint64_t handle);
