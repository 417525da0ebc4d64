/* Shared memory: the memfds that clients send, mapped into the daemon for kernels to use. */
#pragma once

#include <sys/queue.h>
#include <uv.h>

#include "daemon/base/progress.h"
#include "daemon/gpu/block.h"

/* shared_memory_map() maps a client's memfd, if the file has exactly `size` bytes and is sealed so
 * that its owner cannot take them away. */
void *shared_memory_map(int descriptor, uint64_t size, struct error *error);

/* An unmap queue holds destroyed mappings until a thread has unmapped them. Each may be slow, so
 * all of them together take only one of libuv's threads. */
struct unmap_queue {
    STAILQ_HEAD(, mapping) queued;
    STAILQ_HEAD(, mapping) begun; /* The thread owns these while it runs. */
    uint32_t count, unmapped_count;
    uint64_t bytes, unmapped_bytes;
    uv_work_t work;
};

/* The device owns this record of all clients' mappings. Only the event loop may use it. */
struct shared_memory {
    uv_loop_t *loop;
    struct gpu *gpu;
    bool imports;               /* The driver is asked to use mappings in place. */
    bool paused;                /* Freed mappings stay mapped, with their blocks. */
    uint64_t limit, used;       /* bytes */
    uint32_t mappings, charged; /* Like `used`, these counts leave out the unmap queues. */
    unsigned attaching;         /* calls of mapping_attach() that threads are making */
    /* A mapping that was never charged has no block, and so need not wait for the driver. */
    struct unmap_queue freed, uncharged;
};

void shared_memory_init(struct shared_memory *shared, uv_loop_t *loop, struct gpu *gpu,
                        bool imports, uint64_t limit);
/* The owner may set `paused` while the queue `freed` is empty. shared_memory_resume() clears it. */
void shared_memory_resume(struct shared_memory *shared);
uint32_t shared_memory_max_mappings(const struct shared_memory *shared);

/* A shared account counts one user's mappings, and the bytes of those that are charged. */
struct shared_account {
    uint32_t mappings;
    uint64_t bytes;
};

/* A mapping is the memory of one shared buffer. If the driver does not import it, kernels work on a
 * bounce buffer in the driver's own host memory, and each job copies its ranges there and back. */
struct mapping {
    struct shared_memory *shared;
    struct shared_account *account; /* The account must outlast the mapping. */
    char *bytes;
    uint64_t file_size;
    uint64_t charge;         /* the bytes counted against the limit: 0, or file_size */
    struct gpu_block *block; /* the imported `bytes`, or the bounce buffer */
    STAILQ_ENTRY(mapping) link;
    struct mapping *next_to_move; /* Recovery lists the mappings that move to the new device. */
};

struct mapping *mapping_create(struct shared_memory *shared, struct shared_account *account,
                               int descriptor, uint64_t size, struct error *error);
/* mapping_charge() counts the mapping against the limits. It waits while freed mappings, which are
 * not yet unmapped, hold the capacity that it needs. */
enum progress mapping_charge(struct mapping *mapping, struct error *error);
/* These give the mapping its block and take the block away. They are slow, and any thread may call
 * them. */
bool mapping_attach(struct mapping *mapping, struct error *error);
void mapping_detach(struct mapping *mapping);
/* mapping_destroy() leaves the slow part to a thread. It accepts NULL. */
void mapping_destroy(struct mapping *mapping);

static inline bool mapping_has_bounce_buffer(const struct mapping *mapping) {
    return mapping && mapping->block->bytes != mapping->bytes;
}
