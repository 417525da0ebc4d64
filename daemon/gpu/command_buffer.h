/* Both kinds of queue create their command buffers, and record barriers, with these. */
#pragma once

#include "daemon/gpu/context.h"

#define COMPUTE VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT
#define TRANSFER VK_PIPELINE_STAGE_TRANSFER_BIT
#define HOST VK_PIPELINE_STAGE_HOST_BIT

/* Each command buffer of the pool can be recorded again by itself. */
bool command_pool_create(const struct gpu *gpu, uint32_t family, VkCommandPool *pool,
                         struct error *error);
bool command_buffer_create(const struct gpu *gpu, VkCommandPool pool,
                           VkCommandBuffer *command_buffer, struct error *error);

/* record_barrier() makes what the stages `from` wrote visible to the stages `to`. Those may be any
 * of the three above. */
void record_barrier(VkCommandBuffer command_buffer, VkPipelineStageFlags from,
                    VkPipelineStageFlags to);
