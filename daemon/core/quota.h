/* How much one client, one user and all of them together may hold. */
#ifndef CORE_QUOTA_H
#define CORE_QUOTA_H

#include <stdint.h>

/* Each is named as vkmilld's option is, less its "max-". */
struct quotas {
    uint64_t memory, user_memory, client_memory, spare_memory; /* of the device */
    uint64_t shared, user_shared, client_shared;
    uint64_t clients, user_clients;
    uint64_t user_queue, client_queue;
    uint64_t user_queue_bytes;
};

#endif
