/* A block is one allocation from the driver, with a Vulkan buffer over all of it. */
#pragma once

#include "daemon/gpu/device.h"

#define GPU_ALIGNMENT 256

enum gpu_memory {
    GPU_MEMORY_DEVICE,
    GPU_MEMORY_HOST,   /* Mapped and coherent. Kernels use it in place. */
    GPU_MEMORY_SPILL,  /* Host memory in place of the device's. host_block.h makes its blocks. */
    GPU_MEMORY_WINDOW, /* Mapped, and on the device if possible: scarce, and slow to read. */
};
#define GPU_MEMORY_POOLS GPU_MEMORY_WINDOW /* The daemon pools the kinds before this one. */

struct gpu_block {
    uint64_t address; /* the device address, a multiple of GPU_ALIGNMENT */
    char *bytes;      /* the host address, or NULL for GPU_MEMORY_DEVICE */
    /* If there are parts, the block has no allocation of its own, and joins those end to end. */
    struct gpu_block *const *parts;
    uint64_t part_size;
};

/* A byte within a block. */
struct gpu_place {
    const struct gpu_block *block;
    uint64_t offset;
};

/* The next three are slow, and any thread may call them. A new block's contents are undefined. */
struct gpu_block *gpu_block_create(struct gpu *gpu, enum gpu_memory kind, uint64_t size,
                                   struct error *error);
/* Imports whole pages of a mapping, which must outlast the block. Needs gpu_info.imports. */
struct gpu_block *gpu_block_import(struct gpu *gpu, void *bytes, uint64_t size,
                                   struct error *error);
void gpu_block_destroy(struct gpu *gpu, struct gpu_block *block);

/* Returns the device memory that no program holds, or UINT64_MAX if the driver does not tell. */
uint64_t gpu_free_memory(const struct gpu *gpu);

/* The rest is for gpu/ only. A pointer to this struct is a VkCommandBuffer. */
struct VkCommandBuffer_T;
bool block_find_heap(struct gpu *gpu, enum gpu_memory kind, uint32_t *heap, struct error *error);
bool block_can_import_memfd(struct gpu *gpu);
void block_record_copy(struct VkCommandBuffer_T *command_buffer, struct gpu_place from,
                       struct gpu_place to, uint64_t size);
void block_record_zero(struct VkCommandBuffer_T *command_buffer, struct gpu_place to,
                       uint64_t size);
