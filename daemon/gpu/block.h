/* A block: one allocation from the driver, with a buffer over all of it. */
#ifndef GPU_BLOCK_H
#define GPU_BLOCK_H

#include "daemon/gpu/device.h"

#define GPU_ALIGNMENT 256

enum gpu_memory {
    GPU_MEMORY_DEVICE,
    GPU_MEMORY_HOST,   /* mapped and coherent; kernels use it in place */
    GPU_MEMORY_WINDOW, /* mapped too, but on the device if it can be: scarce, and slow to read */
    GPU_MEMORY_KINDS
};
#define GPU_MEMORY_POOLS GPU_MEMORY_WINDOW /* the kinds before it */

struct gpu_block {
    uint64_t address; /* on the device; a multiple of GPU_ALIGNMENT */
    char *bytes;      /* the mapping of host memory */
};

/* A byte within a block. */
struct gpu_place {
    const struct gpu_block *block;
    uint64_t offset;
};

/* These are slow, and may be called from any thread. The contents start undefined. */
struct gpu_block *gpu_block_create(struct gpu *gpu, enum gpu_memory kind, uint64_t size,
                                   struct error *error);
/* Whole pages of the caller's mapping, which must outlast the block. Only if the device `imports`.
 */
struct gpu_block *gpu_block_import(struct gpu *gpu, void *bytes, uint64_t size,
                                   struct error *error);
void gpu_block_destroy(struct gpu *gpu, struct gpu_block *block);

/* The device memory that no program holds, or UINT64_MAX if the driver does not tell. */
uint64_t gpu_free_memory(const struct gpu *gpu);

#endif
