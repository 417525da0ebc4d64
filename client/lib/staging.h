/* The shared buffers through which a client's ordinary memory reaches the device on the lane. They
 * only make it quicker: what finds no room here travels within the messages. */
#ifndef LIB_STAGING_H
#define LIB_STAGING_H

#include <pthread.h>
#include <vkmill.h>

#include "client/lib/regions.h"

struct staging {
    struct regions regions; /* guarded by the client's lock */

    pthread_mutex_t growth_lock; /* guards the rest; taken before the client's lock */
    uint64_t size;
    struct chunk *offered; /* to the daemon, by `offer` */
    struct call *offer;
    bool has_missed;
    unsigned misses_to_ignore;
};

void staging_init(struct staging *staging);
/* Once the link has ended and every region has been released. */
void staging_destroy(struct staging *staging);

/* NULL if there is no room, as always through nng. The area then starts to grow, and only a caller
 * that is `patient` waits for that. Release the region with call_free_with(). */
struct region *staging_reserve(vkm_client *client, uint64_t size, bool patient);

#endif
