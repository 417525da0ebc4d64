/* Compiling kernels into Vulkan pipelines. */
#pragma once

#include "daemon/gpu/device.h"

struct gpu_pipeline;

/* A driver's compiled form of one kernel. A zeroed struct stands for no binary. */
struct gpu_binary {
    void *bytes;
    size_t size;
};

/* These two are slow, and any thread may call them. `saved` is zeroed, or was `built` by a device
 * of the same identity. Unless `built` is NULL, it receives the driver's binary if there is one,
 * and the caller frees its bytes. */
struct gpu_pipeline *gpu_pipeline_create(struct gpu *gpu, const struct kernel *kernel,
                                         struct gpu_binary saved, struct gpu_binary *built,
                                         struct error *error);
void gpu_pipeline_destroy(struct gpu *gpu, struct gpu_pipeline *pipeline);

/* The rest is for gpu/ only. A pointer to this struct is a VkCommandBuffer. */
struct VkCommandBuffer_T;
void pipeline_record_bind(struct VkCommandBuffer_T *command_buffer,
                          const struct gpu_pipeline *pipeline);
/* While this count stays the same, no new pipeline has taken an old one's address. */
unsigned pipeline_destroyed_count(void);
