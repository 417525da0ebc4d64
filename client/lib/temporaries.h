/* Temporary buffers: the device memory through which one job's large arrays pass.
 *
 * The daemon lets a request wait for other connections' temporary buffers, but refuses one that
 * this connection's own are in the way of. The library then waits for those itself, and asks again.
 */
#ifndef LIB_TEMPORARIES_H
#define LIB_TEMPORARIES_H

#include <pthread.h>
#include <sys/queue.h>
#include <vkmill.h>

#include "proto/error.h"

struct call;

/* Temporary buffers whose results no thread may come for, such as those of a submitted job. */
struct parked {
    /* Copies the results to host memory, and frees the buffers. Any thread may call it. */
    bool (*spill)(struct parked *parked);
    enum { PARKED_NO, PARKED_LISTED, PARKED_SPILLING } state;
    TAILQ_ENTRY(parked) entry;
};

/* One client's. The client's lock guards all but the gate. */
struct temporaries {
    pthread_mutex_t gate;  /* held while buffers are reserved; taken before the client's lock */
    size_t held;           /* buffers */
    unsigned reserving;    /* threads */
    uint64_t reservations; /* that have ever begun */
    TAILQ_HEAD(, parked) parked;
};

struct reservation {
    uint64_t *sizes; /* of each buffer; a success replaces each with the buffer's handle */
    size_t count;
    bool is_further; /* The job has a temporary buffer already, so it must not wait for any. */
};

void temporaries_init(struct temporaries *temporaries);
void temporaries_destroy(struct temporaries *temporaries);

/* A handle for a buffer that is yet to be reserved, which is good for `describe` alone. */
static inline uint64_t temporaries_placeholder(const void *owner) {
    return (uintptr_t)owner | UINT64_C(1) << 63;
}

/* Reserves the buffers, with the scratch that the call of `describe` finds. It frees that call, and
 * fails as it does. */
bool temporaries_reserve(vkm_client *client, struct call *describe, struct reservation *reservation,
                         struct error *error);
/* Numbers the present time without temporary buffers, from 1; or is 0 while the client has any. */
uint64_t temporaries_lull(vkm_client *client);
/* Counts one buffer less, once the request to free it has been sent. */
void temporaries_count_freed(vkm_client *client);

void temporaries_park(vkm_client *client, struct parked *parked);
/* Takes the buffers back for their owner, after waiting for a spill that has begun. */
void temporaries_unpark(vkm_client *client, struct parked *parked);

/* Whether a request that ended with this status may do better between the next two calls. */
bool temporaries_may_be_cause(vkm_client *client, vkm_status status);
/* Waits until the client holds no temporary buffer, and keeps other threads from reserving any
 * until temporaries_admit(). The calling thread must hold none but parked ones. */
void temporaries_exclude(vkm_client *client);
void temporaries_admit(vkm_client *client);

#endif
