#include "daemon/gpu/queue.h"

#include <stdlib.h>

#include "daemon/gpu/record.h"

struct gpu_queue {
    struct gpu *gpu;
    VkQueue handle;
    VkSemaphore timeline; /* its value is the last finished number */
    uint64_t dispatches;
    struct frame frames[GPU_QUEUE_DEPTH];
};

static bool create_frame(struct gpu *gpu, struct frame *frame, struct error *error) {
    const VkCommandPoolCreateInfo pool = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
        .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
        .queueFamilyIndex = gpu->adapter->queue_family,
    };
    if (!vulkan_check(vkCreateCommandPool(gpu->device, &pool, NULL, &frame->pool),
                      "create a command pool", error))
        return false;
    const VkCommandBufferAllocateInfo commands = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = frame->pool,
        .commandBufferCount = 1,
    };
    const VkQueryPoolCreateInfo queries = {
        .sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
        .queryType = VK_QUERY_TYPE_TIMESTAMP,
        .queryCount = 2,
    };
    if (!vulkan_check(vkAllocateCommandBuffers(gpu->device, &commands, &frame->commands),
                      "create a command buffer", error) ||
        !vulkan_check(vkCreateQueryPool(gpu->device, &queries, NULL, &frame->timestamps),
                      "create timestamps", error))
        return false;
    frame->table = gpu_block_create(gpu, GPU_MEMORY_WINDOW, sizeof(struct table), error);
    if (!frame->table) /* Other programs may have filled the window. */
        frame->table = gpu_block_create(gpu, GPU_MEMORY_HOST, sizeof(struct table), error);
    if (frame->table)
        frame->statuses =
            gpu_block_create(gpu, GPU_MEMORY_HOST, GPU_BATCH_JOBS * sizeof(uint32_t), error);
    return frame->statuses != NULL;
}

struct gpu_queue *gpu_queue_create(struct gpu *gpu, struct error *error) {
    struct gpu_queue *queue = calloc(1, sizeof *queue);
    if (!queue) {
        error_set(error, VKM_NO_MEMORY, "no host memory for the queue");
        return NULL;
    }
    queue->gpu = gpu;
    vkGetDeviceQueue(gpu->device, gpu->adapter->queue_family, 0, &queue->handle);
    const VkSemaphoreTypeCreateInfo type = {
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
        .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE,
    };
    const VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                        .pNext = &type};
    bool ok = vulkan_check(vkCreateSemaphore(gpu->device, &info, NULL, &queue->timeline),
                           "create a semaphore", error);
    for (int i = 0; ok && i < GPU_QUEUE_DEPTH; i++)
        ok = create_frame(gpu, &queue->frames[i], error);
    if (ok)
        return queue;
    gpu_queue_destroy(queue);
    return NULL;
}

void gpu_queue_destroy(struct gpu_queue *queue) {
    if (!queue)
        return;
    struct gpu *gpu = queue->gpu;
    vkQueueWaitIdle(queue->handle);
    for (int i = 0; i < GPU_QUEUE_DEPTH; i++) {
        struct frame *frame = &queue->frames[i];
        vkDestroyCommandPool(gpu->device, frame->pool, NULL);
        vkDestroyQueryPool(gpu->device, frame->timestamps, NULL);
        gpu_block_destroy(gpu, frame->table);
        gpu_block_destroy(gpu, frame->statuses);
    }
    vkDestroySemaphore(gpu->device, queue->timeline, NULL);
    free(queue);
}

bool gpu_queue_submit(struct gpu_queue *queue, uint64_t number,
                      const struct gpu_submission *submission, struct error *error) {
    const char *action = "submit the job";
    struct frame *frame = &queue->frames[number % GPU_QUEUE_DEPTH];
    const VkCommandBufferBeginInfo begin = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
        .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT,
    };
    if (!vulkan_check(vkResetCommandPool(queue->gpu->device, frame->pool, 0), action, error) ||
        !vulkan_check(vkBeginCommandBuffer(frame->commands, &begin), action, error))
        return false;
    queue->dispatches += record_batch(queue->gpu, frame, submission);

    const VkTimelineSemaphoreSubmitInfo signal = {
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .signalSemaphoreValueCount = 1,
        .pSignalSemaphoreValues = &number,
    };
    const VkSubmitInfo submit = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
        .pNext = &signal,
        .commandBufferCount = 1,
        .pCommandBuffers = &frame->commands,
        .signalSemaphoreCount = 1,
        .pSignalSemaphores = &queue->timeline,
    };
    return vulkan_check(vkEndCommandBuffer(frame->commands), action, error) &&
           vulkan_check(vkQueueSubmit(queue->handle, 1, &submit, VK_NULL_HANDLE), action, error);
}

bool gpu_queue_wait(struct gpu_queue *queue, uint64_t number, uint64_t *finished,
                    struct error *error) {
    const char *action = "finish the job";
    VkDevice device = queue->gpu->device;
    const VkSemaphoreWaitInfo wait = {
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
        .semaphoreCount = 1,
        .pSemaphores = &queue->timeline,
        .pValues = &number,
    };
    if (number && !vulkan_check(vkWaitSemaphores(device, &wait, UINT64_MAX), action, error))
        return false;
    if (!vulkan_check(vkGetSemaphoreCounterValue(device, queue->timeline, finished), action, error))
        return false;
    /* A driver may release the waiters of a lost device by signalling the highest value. */
    return *finished != UINT64_MAX || vulkan_check(VK_ERROR_DEVICE_LOST, action, error);
}

const uint32_t *gpu_queue_statuses(const struct gpu_queue *queue, uint64_t number) {
    return record_statuses(&queue->frames[number % GPU_QUEUE_DEPTH]);
}

uint64_t gpu_queue_dispatches(const struct gpu_queue *queue) {
    return queue->dispatches;
}

uint64_t gpu_queue_nanoseconds(const struct gpu_queue *queue, uint64_t number) {
    const struct adapter *adapter = queue->gpu->adapter;
    uint64_t ticks[2];
    if (vkGetQueryPoolResults(queue->gpu->device,
                              queue->frames[number % GPU_QUEUE_DEPTH].timestamps, 0, 2,
                              sizeof ticks, ticks, sizeof *ticks,
                              VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT) != VK_SUCCESS)
        return 0;
    uint64_t elapsed = (ticks[1] - ticks[0]) & UINT64_MAX >> (64 - adapter->timestamp_bits);
    return (uint64_t)((double)elapsed * adapter->base.properties.limits.timestampPeriod);
}
