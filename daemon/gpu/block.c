#include "daemon/gpu/internal.h"

#include <stdlib.h>
#include <sys/param.h>

struct block {
    struct gpu_block shown;
    VkBuffer buffer;
    VkDeviceMemory memory;
};

VkBuffer block_buffer(const struct gpu_block *block) {
    return ((const struct block *)block)->buffer;
}

static bool create_buffer(struct gpu *gpu, uint64_t size, VkBuffer *buffer,
                          VkMemoryRequirements *needs, struct error *error) {
    const VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = size,
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
                 VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT,
    };
    VkBuffer created;
    if (!vulkan_check(vkCreateBuffer(gpu->device, &info, NULL, &created), "create a buffer", error))
        return false;
    *buffer = created;
    vkGetBufferMemoryRequirements(gpu->device, created, needs);
    return true;
}

/* Vulkan lists the plainer and faster of two types first, and promises that a buffer has both a
 * device-local and a coherent one. */
static uint32_t first_type(const VkPhysicalDeviceMemoryProperties *memory, uint32_t allowed,
                           VkMemoryPropertyFlags flags) {
    uint32_t type = 0;
    while (type < memory->memoryTypeCount &&
           !(allowed >> type & 1 && (memory->memoryTypes[type].propertyFlags & flags) == flags))
        type++;
    return type;
}

bool block_choose_memory(struct gpu *gpu, struct error *error) {
    /* All buffers of one usage allow the same types. */
    VkBuffer probe;
    VkMemoryRequirements needs;
    if (!create_buffer(gpu, GPU_ALIGNMENT, &probe, &needs, error))
        return false;
    vkDestroyBuffer(gpu->device, probe, NULL);

    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(gpu->adapter->handle, &memory);
    const VkMemoryPropertyFlags mapped =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    uint32_t allowed = needs.memoryTypeBits;
    uint32_t device = first_type(&memory, allowed, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    uint32_t host = first_type(&memory, allowed, mapped | VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
    if (host == memory.memoryTypeCount)
        host = first_type(&memory, allowed, mapped);
    gpu->memory_types[GPU_MEMORY_DEVICE] = device;
    gpu->memory_types[GPU_MEMORY_HOST] = host;

    /* GPU drivers grant far more than their stated largest allocation, or refuse cleanly. A CPU
     * driver takes anything that malloc() gives, and then addresses it with 32 bits. */
    struct gpu_info *info = &gpu->info;
    info->memory_size = memory.memoryHeaps[memory.memoryTypes[device].heapIndex].size;
    info->largest_block = MIN(info->memory_size, gpu->adapter->maintenance4.maxBufferSize);
    if (info->traits.device_class == GPU_CLASS_CPU)
        info->largest_block = MIN(info->largest_block, gpu->adapter->v11.maxMemoryAllocationSize);
    return true;
}

static bool fill_block(struct gpu *gpu, enum gpu_memory kind, uint64_t size, struct block *block,
                       struct error *error) {
    VkMemoryRequirements needs;
    if (!create_buffer(gpu, size, &block->buffer, &needs, error))
        return false;
    const VkMemoryAllocateFlagsInfo flags = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
        .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT,
    };
    const VkMemoryAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .pNext = &flags,
        .allocationSize = needs.size,
        .memoryTypeIndex = gpu->memory_types[kind],
    };
    VkDeviceMemory memory;
    if (!vulkan_check(vkAllocateMemory(gpu->device, &info, NULL, &memory), "allocate", error))
        return false;
    block->memory = memory;
    if (!vulkan_check(vkBindBufferMemory(gpu->device, block->buffer, memory, 0), "bind memory",
                      error))
        return false;

    const VkBufferDeviceAddressInfo address = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
        .buffer = block->buffer,
    };
    block->shown.address = vkGetBufferDeviceAddress(gpu->device, &address);
    if (block->shown.address % GPU_ALIGNMENT)
        return FAIL(error, VKM_DEVICE_ERROR, "the driver's memory is not aligned to %d bytes",
                    GPU_ALIGNMENT);
    void *bytes = NULL;
    if (kind == GPU_MEMORY_HOST &&
        !vulkan_check(vkMapMemory(gpu->device, memory, 0, VK_WHOLE_SIZE, 0, &bytes), "map memory",
                      error))
        return false;
    block->shown.bytes = bytes;
    return true;
}

struct gpu_block *gpu_block_create(struct gpu *gpu, enum gpu_memory kind, uint64_t size,
                                   struct error *error) {
    struct block *block = calloc(1, sizeof *block);
    if (!block) {
        error_set(error, VKM_NO_MEMORY, "no host memory for a block");
        return NULL;
    }
    if (fill_block(gpu, kind, size, block, error))
        return &block->shown;
    gpu_block_destroy(gpu, &block->shown);
    return NULL;
}

void gpu_block_destroy(struct gpu *gpu, struct gpu_block *shown) {
    struct block *block = (struct block *)shown;
    if (!block)
        return;
    vkDestroyBuffer(gpu->device, block->buffer, NULL);
    vkFreeMemory(gpu->device, block->memory, NULL);
    free(block);
}
