/* Memory that clients share with the daemon. */
#ifndef CORE_SHARING_H
#define CORE_SHARING_H

#include <sys/queue.h>
#include <uv.h>

#include "daemon/core/progress.h"
#include "daemon/gpu/block.h"

/* Maps a client's memfd, if it has exactly `size` bytes that its owner cannot take away. */
void *sharing_map(int descriptor, uint64_t size, struct error *error);

/* Mappings that have been destroyed, but not yet undone. That may be slow for each, so all of them
 * take only one of libuv's threads. */
struct backlog {
    STAILQ_HEAD(, mapping) queued;
    STAILQ_HEAD(, mapping) begun; /* the thread's, while it runs */
    uint32_t count, undone_count;
    uint64_t bytes, undone_bytes;
    uv_work_t work;
};

/* All clients' shared buffers. */
struct sharing {
    uv_loop_t *loop;
    struct gpu *gpu;
    bool imports;
    bool paused;                /* freed mappings stay, with their blocks */
    uint64_t limit, used;       /* bytes */
    uint32_t mappings, charged; /* Like `used`, these leave out the backlogs. */
    /* Those that were never charged hold no room, and need not wait for the driver. */
    struct backlog freed, uncharged;
};

void sharing_init(struct sharing *sharing, uv_loop_t *loop, struct gpu *gpu, bool imports,
                  uint64_t limit);

/* `paused` may be set while no freed mapping waits. This clears it. */
void sharing_resume(struct sharing *sharing);
uint32_t sharing_most_mappings(const struct sharing *sharing);

/* One user's mappings, and the bytes of those that are charged. */
struct shared_account {
    uint32_t mappings;
    uint64_t bytes;
};

/* One shared buffer's memory. Where the driver does not import it, kernels work on a *twin* in host
 * memory of the driver's own, and each job copies its ranges there and back. */
struct mapping {
    struct sharing *sharing;
    struct shared_account *account; /* it must last until the mapping is destroyed */
    char *bytes;
    uint64_t file_size;
    uint64_t charge;         /* against the limit: its size, or as yet 0 */
    struct gpu_block *block; /* over `bytes`, or their twin */
    STAILQ_ENTRY(mapping) link;
    struct mapping *next_to_move; /* to a new device */
};

struct mapping *mapping_create(struct sharing *sharing, struct shared_account *account,
                               int descriptor, uint64_t size, struct error *error);
/* Counts it against the limits. It waits while freed ones hold the room that it needs. */
enum progress mapping_charge(struct mapping *mapping, struct error *error);
/* Give it its block, and take that away. These are slow, and may be called from any thread. */
bool mapping_attach(struct mapping *mapping, struct error *error);
void mapping_detach(struct mapping *mapping);
/* Takes NULL. The slow part is left to a thread. */
void mapping_destroy(struct mapping *mapping);

static inline bool mapping_has_twin(const struct mapping *mapping) {
    return mapping && mapping->block->bytes != mapping->bytes;
}

#endif
