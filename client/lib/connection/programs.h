/* The programs that a connection has prepared. The table remembers the encoded steps of recent
 * jobs, and has the daemon prepare those that come again. Once the daemon has agreed, a job with
 * those steps sends only its operands. No job ever waits for that, or depends on it. */
#pragma once

#include "client/lib/connection/connection.h"

/* A client owns one table, which any threads may share. */
struct programs;

struct programs *programs_create(struct connection *connection, struct error *error);
/* Call programs_free() after connection_end(). NULL is allowed. */
void programs_free(struct programs *programs);

/* programs_start_run() takes the `steps` of a `prepare`, and a message from message_begin_run(). If
 * the daemon has those steps, it starts the run, sets *exchange as exchange_start() would, and
 * returns true. Otherwise the caller must send an ordinary request. It frees neither message. */
bool programs_start_run(struct programs *programs, const struct message *steps, struct message *run,
                        struct exchange **exchange, struct error *error);
