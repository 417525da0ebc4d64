/* When a client sends its jobs. These return as the functions of a session do, and with nothing in
 * flight. */
#ifndef LOAD_LOOPS_H
#define LOAD_LOOPS_H

#include "session.h"

/* Runs each operation at each size, and at every class of size within a range, and checks all of
 * each result. The daemon then has the pipelines that the mix needs. */
bool loop_prime(struct session *session);

/* Keeps every slot busy until `end`. It sends at least one job. */
bool loop_closed(struct session *session, int64_t end);

/* Sends the client's share of the plan's rate, at random times from `start` to `end`. */
bool loop_open(struct session *session, int64_t start, int64_t end);

#endif
