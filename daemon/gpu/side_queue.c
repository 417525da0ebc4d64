#include "daemon/gpu/side_queue.h"

#include <stdlib.h>

#include "daemon/gpu/command_buffer.h"
#include "daemon/gpu/timeline.h"

_Static_assert(sizeof(struct polling_addresses) <= sizeof(struct dispatch_tables),
               "the pipelines' layout has space for the addresses");

struct gpu_side_queue {
    struct gpu *gpu;
    VkQueue handle;
    VkCommandPool pool;
    VkCommandBuffer command_buffer;
    VkSemaphore timeline; /* Its value is the number of submissions that have ended. */
    uint64_t submitted;
};

struct gpu_side_queue *gpu_side_queue_create(struct gpu *gpu, uint32_t index, struct error *error) {
    struct gpu_side_queue *queue = calloc(1, sizeof *queue);
    if (!queue)
        return FAIL_NULL(error, VKM_NO_MEMORY, "no host memory for the queue");
    queue->gpu = gpu;
    vkGetDeviceQueue(gpu->device, gpu->adapter->side_family, gpu->info.has_side_queues ? index : 0,
                     &queue->handle);
    if (timeline_create(gpu, 0, &queue->timeline, error) &&
        command_pool_create(gpu, gpu->adapter->side_family, &queue->pool, error) &&
        command_buffer_create(gpu, queue->pool, &queue->command_buffer, error))
        return queue;
    gpu_side_queue_destroy(queue);
    return NULL;
}

void gpu_side_queue_destroy(struct gpu_side_queue *queue) {
    if (!queue)
        return;
    vkDestroyCommandPool(queue->gpu->device, queue->pool, NULL);
    vkDestroySemaphore(queue->gpu->device, queue->timeline, NULL);
    free(queue);
}

static bool record(const struct gpu_side_queue *queue, const struct gpu_side_dispatch *dispatches,
                   uint32_t count, struct error *error) {
    const VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                            .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    VkCommandBuffer command_buffer = queue->command_buffer;
    if (!vulkan_check(vkBeginCommandBuffer(command_buffer, &begin), "record the launch", error))
        return false;
    for (const struct gpu_side_dispatch *each = dispatches; each < dispatches + count; each++) {
        pipeline_record_bind(command_buffer, each->pipeline);
        vkCmdPushConstants(command_buffer, queue->gpu->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                           sizeof each->addresses, &each->addresses);
        vkCmdDispatch(command_buffer, each->groups, 1, 1);
    }
    record_barrier(command_buffer, COMPUTE, HOST);
    return vulkan_check(vkEndCommandBuffer(command_buffer), "record the launch", error);
}

bool gpu_side_queue_submit(struct gpu_side_queue *queue, const struct gpu_side_dispatch *dispatches,
                           uint32_t count, struct error *error) {
    const uint64_t number = queue->submitted + 1;
    if (!record(queue, dispatches, count, error) ||
        !vulkan_check(
            timeline_submit(queue->handle, queue->command_buffer, queue->timeline, number),
            "launch the polling kernel", error))
        return false;
    queue->submitted = number;
    return true;
}

bool gpu_side_queue_wait(struct gpu_side_queue *queue, uint64_t timeout_ns, bool *ended,
                         struct error *error) {
    VkResult result = timeline_wait(queue->gpu, queue->timeline, queue->submitted, timeout_ns);
    *ended = result == VK_SUCCESS || result == VK_ERROR_DEVICE_LOST;
    return vulkan_check(result, "finish the polling kernel", error);
}
