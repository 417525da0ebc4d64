#include "daemon/gpu/queue.h"

#include <stdlib.h>

#include "daemon/gpu/frame.h"

struct gpu_queue {
    struct gpu *gpu;
    VkQueue handle;
    VkSemaphore timeline; /* its value is the last finished number */
    uint64_t dispatches;
    struct frame frames[GPU_QUEUE_DEPTH];
    struct agenda agenda; /* of the batch being submitted */
};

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
        ok = frame_init(gpu, &queue->frames[i], error);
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
    for (int i = 0; i < GPU_QUEUE_DEPTH; i++)
        frame_finish(gpu, &queue->frames[i]);
    vkDestroySemaphore(gpu->device, queue->timeline, NULL);
    free(queue);
}

bool gpu_queue_submit(struct gpu_queue *queue, uint64_t number,
                      const struct gpu_submission *submission, struct error *error) {
    agenda_make(&queue->agenda, submission->jobs, submission->count);
    queue->dispatches += queue->agenda.dispatch_count;
    VkCommandBuffer commands = frame_load(queue->gpu, &queue->frames[number % GPU_QUEUE_DEPTH],
                                          submission, &queue->agenda, error);
    if (!commands)
        return false;
    const VkTimelineSemaphoreSubmitInfo signal = {
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .signalSemaphoreValueCount = 1,
        .pSignalSemaphoreValues = &number,
    };
    const VkSubmitInfo submit = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
        .pNext = &signal,
        .commandBufferCount = 1,
        .pCommandBuffers = &commands,
        .signalSemaphoreCount = 1,
        .pSignalSemaphores = &queue->timeline,
    };
    return vulkan_check(vkQueueSubmit(queue->handle, 1, &submit, VK_NULL_HANDLE), "submit the job",
                        error);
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
    return frame_statuses(&queue->frames[number % GPU_QUEUE_DEPTH]);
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
