#include "daemon/gpu/block.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "daemon/base/limits.h"
#include "daemon/gpu/context.h"

#define MAPPED (VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)
#define USAGE                                                                                      \
    (VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |              \
     VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT)
#define HOST_POINTER VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT
/* Some drivers keep the size of one fill or copy in 32 bits, so a larger one goes in pieces. */
#define MAX_TRANSFER_BYTES (UINT64_C(1) << 30)

struct block {
    struct gpu_block base;
    VkBuffer buffer;
    VkDeviceMemory memory;
};

static VkBuffer buffer_of(const struct gpu_block *block) {
    return ((const struct block *)block)->buffer;
}

static bool create_buffer(struct gpu *gpu, uint64_t size, bool imported, VkBuffer *buffer,
                          VkMemoryRequirements *needs, struct error *error) {
    const VkExternalMemoryBufferCreateInfo external = {
        .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
        .handleTypes = HOST_POINTER,
    };
    const uint32_t families[] = {gpu->adapter->queue_family, gpu->adapter->side_family};
    const VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .pNext = imported ? &external : NULL,
        .size = size,
        .usage = USAGE,
        .sharingMode =
            gpu->info.has_side_queues ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE,
        .queueFamilyIndexCount = 2,
        .pQueueFamilyIndices = families,
    };
    VkBuffer created;
    if (!vulkan_check(vkCreateBuffer(gpu->device, &info, NULL, &created), "create a buffer", error))
        return false;
    *buffer = created;
    vkGetBufferMemoryRequirements(gpu->device, created, needs);
    return true;
}

/* Returns the first allowed memory type that has the flags. Vulkan lists the plainer and faster of
 * two types first, and promises that a buffer allows a device-local and a coherent type. */
static uint32_t first_type(const struct gpu *gpu, uint32_t allowed, VkMemoryPropertyFlags flags,
                           uint32_t otherwise) {
    const VkPhysicalDeviceMemoryProperties *memory = &gpu->adapter->memory;
    for (uint32_t type = 0; type < memory->memoryTypeCount; type++) {
        if (allowed >> type & 1 && (memory->memoryTypes[type].propertyFlags & flags) == flags)
            return type;
    }
    return otherwise;
}

static uint32_t host_type(const struct gpu *gpu, uint32_t allowed) {
    return first_type(gpu, allowed, MAPPED | VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
                      first_type(gpu, allowed, MAPPED, VK_MAX_MEMORY_TYPES));
}

static uint32_t memory_type(const struct gpu *gpu, enum gpu_memory kind, uint32_t allowed) {
    const VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    if (kind == GPU_MEMORY_DEVICE)
        return first_type(gpu, allowed, local, 0);
    uint32_t host = host_type(gpu, allowed);
    return kind == GPU_MEMORY_HOST ? host : first_type(gpu, allowed, MAPPED | local, host);
}

/* Only a trial tells: some drivers have the extension, but refuse memory that a file backs. */
bool block_can_import_memfd(struct gpu *gpu) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    uint64_t alignment = gpu->adapter->host_memory.minImportedHostPointerAlignment;
    if (!alignment || alignment > page)
        return false;
    const VkPhysicalDeviceExternalBufferInfo kind = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO,
        .usage = USAGE,
        .handleType = HOST_POINTER,
    };
    VkExternalBufferProperties support = {.sType = VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES};
    vkGetPhysicalDeviceExternalBufferProperties(gpu->adapter->handle, &kind, &support);
    if (!(support.externalMemoryProperties.externalMemoryFeatures &
          VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT))
        return false;
    /* Linux backs a shared anonymous mapping as it does a memfd. */
    void *bytes = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return false;
    struct gpu_block *block = gpu_block_import(gpu, bytes, page, UNREAD_ERROR);
    bool imported = block != NULL;
    gpu_block_destroy(gpu, block);
    munmap(bytes, page);
    return imported;
}

/* A heap's budget is what this process uses of it plus what it could still get. */
uint64_t gpu_free_memory(const struct gpu *gpu) {
    if (!gpu->adapter->has_budget)
        return UINT64_MAX;
    VkPhysicalDeviceMemoryBudgetPropertiesEXT budget = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    VkPhysicalDeviceMemoryProperties2 properties = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2, .pNext = &budget};
    vkGetPhysicalDeviceMemoryProperties2(gpu->adapter->handle, &properties);
    uint32_t heap = gpu->device_heap;
    return budget.heapBudget[heap] - MIN(budget.heapUsage[heap], budget.heapBudget[heap]);
}

bool block_find_heap(struct gpu *gpu, enum gpu_memory kind, uint32_t *heap, struct error *error) {
    /* All buffers of one usage allow the same types. */
    VkBuffer probe;
    VkMemoryRequirements needs;
    if (!create_buffer(gpu, GPU_ALIGNMENT, false, &probe, &needs, error))
        return false;
    vkDestroyBuffer(gpu->device, probe, NULL);
    uint32_t type = memory_type(gpu, kind, needs.memoryTypeBits);
    *heap = gpu->adapter->memory.memoryTypes[type].heapIndex;
    return true;
}

static bool allocate(struct gpu *gpu, uint32_t type, uint64_t size, const void *import,
                     struct block *block, struct error *error) {
    const VkMemoryAllocateFlagsInfo flags = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
        .pNext = import,
        .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT,
    };
    const VkMemoryAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .pNext = &flags,
        .allocationSize = size,
        .memoryTypeIndex = type,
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
    block->base.address = vkGetBufferDeviceAddress(gpu->device, &address);
    /* Lavapipe 25 does not notice that its mmap() has failed. */
    if (block->base.address == (uintptr_t)MAP_FAILED)
        return vulkan_check(VK_ERROR_OUT_OF_DEVICE_MEMORY, "allocate", error);
    if (block->base.address % GPU_ALIGNMENT)
        return FAIL(error, VKM_DEVICE_ERROR, "the driver's memory is not aligned to %d bytes",
                    GPU_ALIGNMENT);
    return true;
}

static bool init_allocated(struct gpu *gpu, enum gpu_memory kind, uint64_t size,
                           struct block *block, struct error *error) {
    VkMemoryRequirements needs;
    void *bytes = NULL;
    if (!create_buffer(gpu, size, false, &block->buffer, &needs, error) ||
        !allocate(gpu, memory_type(gpu, kind, needs.memoryTypeBits), needs.size, NULL, block,
                  error) ||
        (kind != GPU_MEMORY_DEVICE &&
         !vulkan_check(vkMapMemory(gpu->device, block->memory, 0, VK_WHOLE_SIZE, 0, &bytes),
                       "map memory", error)))
        return false;
    block->base.bytes = bytes;
    return true;
}

static bool init_imported(struct gpu *gpu, void *bytes, uint64_t size, struct block *block,
                          struct error *error) {
    PFN_vkGetMemoryHostPointerPropertiesEXT inspect =
        (PFN_vkGetMemoryHostPointerPropertiesEXT)vkGetDeviceProcAddr(
            gpu->device, "vkGetMemoryHostPointerPropertiesEXT");
    VkMemoryHostPointerPropertiesEXT pointer = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
    VkMemoryRequirements needs;
    if (!vulkan_check(inspect(gpu->device, HOST_POINTER, bytes, &pointer), "import memory",
                      error) ||
        !create_buffer(gpu, size, true, &block->buffer, &needs, error))
        return false;
    uint32_t type = host_type(gpu, pointer.memoryTypeBits & needs.memoryTypeBits);
    if (type == VK_MAX_MEMORY_TYPES || needs.size > size)
        return FAIL(error, VKM_UNSUPPORTED, "the driver cannot use this memory in place");
    const VkImportMemoryHostPointerInfoEXT import = {
        .sType = VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
        .handleType = HOST_POINTER,
        .pHostPointer = bytes,
    };
    block->base.bytes = bytes;
    return allocate(gpu, type, size, &import, block, error);
}

/* Imports `bytes`, or allocates memory of this kind if that is NULL. */
static struct gpu_block *create_block(struct gpu *gpu, enum gpu_memory kind, void *bytes,
                                      uint64_t size, struct error *error) {
    struct block *block = calloc(1, sizeof *block);
    if (!block) {
        error_set(error, VKM_NO_MEMORY, "no host memory for a block");
        limits_blame_memory(error);
    } else if (bytes ? init_imported(gpu, bytes, size, block, error)
                     : init_allocated(gpu, kind, size, block, error))
        return &block->base;
    gpu_block_destroy(gpu, (struct gpu_block *)block);
    return NULL;
}

struct gpu_block *gpu_block_create(struct gpu *gpu, enum gpu_memory kind, uint64_t size,
                                   struct error *error) {
    return create_block(gpu, kind, NULL, size, error);
}

struct gpu_block *gpu_block_import(struct gpu *gpu, void *bytes, uint64_t size,
                                   struct error *error) {
    return create_block(gpu, GPU_MEMORY_HOST, bytes, size, error);
}

void gpu_block_destroy(struct gpu *gpu, struct gpu_block *base) {
    struct block *block = (struct block *)base;
    if (!block)
        return;
    vkDestroyBuffer(gpu->device, block->buffer, NULL);
    vkFreeMemory(gpu->device, block->memory, NULL);
    free(block);
}

/* piece_at() finds the place `done` bytes on in its allocation, and cuts *size to end in that. */
static struct gpu_place piece_at(struct gpu_place place, uint64_t done, uint64_t *size) {
    const struct gpu_block *block = place.block;
    uint64_t offset = place.offset + done;
    if (!block->parts)
        return (struct gpu_place){block, offset};
    *size = MIN(*size, block->part_size - offset % block->part_size);
    return (struct gpu_place){block->parts[offset / block->part_size], offset % block->part_size};
}

void block_record_copy(VkCommandBuffer command_buffer, struct gpu_place from, struct gpu_place to,
                       uint64_t size) {
    for (uint64_t done = 0, piece = 0; done < size; done += piece) {
        piece = MIN(MAX_TRANSFER_BYTES, size - done);
        const struct gpu_place source = piece_at(from, done, &piece);
        const struct gpu_place target = piece_at(to, done, &piece);
        vkCmdCopyBuffer(command_buffer, buffer_of(source.block), buffer_of(target.block), 1,
                        &(VkBufferCopy){source.offset, target.offset, piece});
    }
}

void block_record_zero(VkCommandBuffer command_buffer, struct gpu_place to, uint64_t size) {
    for (uint64_t done = 0, piece = 0; done < size; done += piece) {
        piece = MIN(MAX_TRANSFER_BYTES, size - done);
        const struct gpu_place target = piece_at(to, done, &piece);
        vkCmdFillBuffer(command_buffer, buffer_of(target.block), target.offset, piece, 0);
    }
}
