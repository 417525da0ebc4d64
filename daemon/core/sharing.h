/* Memory that clients share with the daemon. */
#ifndef CORE_SHARING_H
#define CORE_SHARING_H

#include <uv.h>

#include "daemon/gpu/block.h"

/* Maps a client's memfd, if it has exactly `size` bytes that its owner cannot take away. */
void *sharing_map(int descriptor, uint64_t size, struct error *error);

/* All clients' shared buffers. */
struct sharing {
    uv_loop_t *loop;
    struct gpu *gpu;
    bool imports;
    uint64_t limit, used; /* bytes */
    uint32_t mappings;
};

/* One shared buffer's memory. Where the driver does not import it, kernels work on a *twin* in host
 * memory of the driver's own, and each job copies its ranges there and back. */
struct mapping {
    struct sharing *sharing;
    char *bytes;
    uint64_t file_size;
    bool charged;
    struct gpu_block *block; /* over `bytes`, or their twin */
    uv_work_t work;
};

struct mapping *mapping_create(struct sharing *sharing, int descriptor, uint64_t size,
                               struct error *error);
/* Counts its bytes against the limit. */
bool mapping_charge(struct mapping *mapping, struct error *error);
/* Gives it its block. This is slow, and may be called from any thread. */
bool mapping_attach(struct mapping *mapping, struct error *error);
/* Takes NULL. The slow part is left to a thread. */
void mapping_destroy(struct mapping *mapping);

static inline bool mapping_has_twin(const struct mapping *mapping) {
    return mapping && mapping->block->bytes != mapping->bytes;
}

#endif
