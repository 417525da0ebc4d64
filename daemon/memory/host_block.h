/* Blocks of host memory that may be larger than the device's memory: clients' shared buffers, and
 * spill memory. The calls that make and destroy them are slow, and any thread may make them. */
#pragma once

#include "daemon/gpu/block.h"

/* host_block_largest() returns the size of the largest block. `imports` says whether the driver is
 * asked to use the process's own mappings in place. */
uint64_t host_block_largest(const struct gpu *gpu, bool imports);

/* host_block_import() imports whole pages of a mapping, which must outlast the block. */
struct gpu_block *host_block_import(struct gpu *gpu, void *bytes, uint64_t size,
                                    struct error *error);
/* host_block_create() takes whole pages from the host, if `headroom` more bytes stay available. */
struct gpu_block *host_block_create(struct gpu *gpu, bool imports, uint64_t size, uint64_t headroom,
                                    struct error *error);
/* host_block_destroy() also accepts NULL, and the blocks of gpu_block_create(). */
void host_block_destroy(struct gpu *gpu, struct gpu_block *block);
