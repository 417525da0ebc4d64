/* Jobs whose Python calls return before they end, and how their failures reach the arrays that they
 * were to write. Everything here needs the GIL. */
#pragma once

#include "client/python/native/request.h"

#define QUEUE_SIGNATURES 1024

/* One client's queued jobs. It starts as zeroes. */
struct queue {
    uint64_t appended;                  /* the number of jobs that have ever been queued */
    struct queued_job *oldest, *latest; /* the ends of the list of jobs that have not ended */
    size_t count;
    size_t resident_bytes; /* the size of all the client's resident buffers */
    /* Forms of request that the daemon has accepted, each with the resident bytes that it had. */
    struct accepted {
        uint64_t signature;
        size_t resident_bytes;
    } accepted[QUEUE_SIGNATURES];
};

/* What a call that has queued a job must still wait for. It starts as zeroes. */
struct queue_ticket {
    struct queued_job *job;
    uint64_t fence; /* a request whose answer shows that the daemon has accepted the job; or 0 */
    uint64_t signature;
};

/* queue_submit() submits a request whose outputs are all resident. A failure that comes later is
 * raised with `origin`, which says where the call was made. */
bool queue_submit(struct client *client, const struct request *request, PyObject *origin,
                  struct queue_ticket *ticket);
/* The three waits give 1 once nothing is left to wait for, 0 at a timeout, and -1 if they raise. */
int queue_await_ticket(struct client *client, struct queue_ticket *ticket, int timeout_ms);
/* queue_await_buffer() waits for the jobs that write the buffer, and raises their failure. It skips
 * those that other threads have queued since the queue's `appended` was `latest`. */
int queue_await_buffer(struct buffer *buffer, uint64_t latest, int timeout_ms);
int queue_await_operands(const struct request *request, uint64_t latest, int timeout_ms);

/* queued_job_release() drops one reference. NULL is allowed. */
void queued_job_release(struct queued_job *queued);
/* Call queue_clear() before the client closes. */
void queue_clear(struct queue *queue);
