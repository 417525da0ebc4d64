/* What the harness needs of the daemon's status. */
#ifndef LOAD_STATUS_H
#define LOAD_STATUS_H

#include "plan.h"
#include "proto/error.h"

/* How often a wait for a change asks again. */
#define ASK_EVERY (10 * MILLISECOND)

/* What clients hold. Whoever asks counts as one of them. */
struct holdings {
    uint64_t clients, buffers, device_bytes, shared_bytes;
};

struct status {
    char device[128]; /* printable */
    bool device_is_cpu;
    uint64_t jobs, submissions, pipelines, pending_pipelines;
    struct holdings held;
};

bool status_fetch(const struct plan *plan, struct status *status, struct error *error);

/* Asks until the daemon holds no more than `most`, or `seconds` have passed. *settled says which.
 */
bool status_settle(const struct plan *plan, struct holdings most, double seconds,
                   struct status *status, bool *settled, struct error *error);

#endif
