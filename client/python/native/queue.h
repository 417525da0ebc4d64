/* Jobs whose calls return before they end, and how their failures reach the arrays that they were
 * to write. Everything here needs the GIL. */
#ifndef NATIVE_QUEUE_H
#define NATIVE_QUEUE_H

#include "client/python/native/request.h"

/* What a call that has queued a job must still wait for. It starts as zeroes. */
struct ticket {
    struct queued *job;
    uint64_t fence; /* a request whose answer shows that the daemon has accepted the job; or 0 */
    uint64_t signature;
};

/* Submits a request whose outputs are all resident. `origin` goes with a failure that comes later.
 */
bool queue_submit(struct client *client, const struct request *request, PyObject *origin,
                  struct ticket *ticket);
/* These three give 1 once there is nothing left to wait for, 0 if the time runs out first, and -1
 * with an exception. */
int queue_await_ticket(struct client *client, struct ticket *ticket, int timeout_ms);
/* Waits for the jobs that write the buffer, and raises their failure. It leaves out those that
 * other threads have queued since queue_latest() gave `latest`. */
int queue_await_buffer(struct buffer *buffer, uint64_t latest, int timeout_ms);
int queue_await_operands(const struct request *request, uint64_t latest, int timeout_ms);
uint64_t queue_latest(const struct client *client);

/* Takes NULL. */
void queued_release(struct queued *queued);
/* Call it before the client closes. */
void queue_clear(struct queue_state *queue);

#endif
