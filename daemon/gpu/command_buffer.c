#include "daemon/gpu/command_buffer.h"

bool command_pool_create(const struct gpu *gpu, uint32_t family, VkCommandPool *pool,
                         struct error *error) {
    const VkCommandPoolCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
        .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
        .queueFamilyIndex = family,
    };
    return vulkan_check(vkCreateCommandPool(gpu->device, &info, NULL, pool),
                        "create a command pool", error);
}

bool command_buffer_create(const struct gpu *gpu, VkCommandPool pool,
                           VkCommandBuffer *command_buffer, struct error *error) {
    const VkCommandBufferAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = pool,
        .commandBufferCount = 1,
    };
    return vulkan_check(vkAllocateCommandBuffers(gpu->device, &info, command_buffer),
                        "create a command buffer", error);
}

static VkAccessFlags writes_of(VkPipelineStageFlags stages) {
    return (stages & COMPUTE ? VK_ACCESS_SHADER_WRITE_BIT : 0) |
           (stages & TRANSFER ? VK_ACCESS_TRANSFER_WRITE_BIT : 0);
}

static VkAccessFlags reads_of(VkPipelineStageFlags stages) {
    return (stages & COMPUTE ? VK_ACCESS_SHADER_READ_BIT : 0) |
           (stages & TRANSFER ? VK_ACCESS_TRANSFER_READ_BIT : 0) |
           (stages & HOST ? VK_ACCESS_HOST_READ_BIT : 0);
}

void record_barrier(VkCommandBuffer command_buffer, VkPipelineStageFlags from,
                    VkPipelineStageFlags to) {
    const VkMemoryBarrier memory = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
        .srcAccessMask = writes_of(from),
        .dstAccessMask = reads_of(to) | writes_of(to),
    };
    vkCmdPipelineBarrier(command_buffer, from, to, 0, 1, &memory, 0, NULL, 0, NULL);
}
