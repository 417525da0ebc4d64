#include "daemon/gpu/timeline.h"

bool timeline_create(const struct gpu *gpu, uint64_t value, VkSemaphore *timeline,
                     struct error *error) {
    const VkSemaphoreTypeCreateInfo type = {
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
        .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE,
        .initialValue = value,
    };
    const VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                        .pNext = &type};
    return vulkan_check(vkCreateSemaphore(gpu->device, &info, NULL, timeline), "create a semaphore",
                        error);
}

VkResult timeline_submit(VkQueue queue, VkCommandBuffer command_buffer, VkSemaphore timeline,
                         uint64_t value) {
    const VkTimelineSemaphoreSubmitInfo signal = {
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .signalSemaphoreValueCount = 1,
        .pSignalSemaphoreValues = &value,
    };
    const VkSubmitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
        .pNext = timeline ? &signal : NULL,
        .commandBufferCount = command_buffer ? 1 : 0,
        .pCommandBuffers = &command_buffer,
        .signalSemaphoreCount = timeline ? 1 : 0,
        .pSignalSemaphores = &timeline,
    };
    return vkQueueSubmit(queue, 1, &info, VK_NULL_HANDLE);
}

VkResult timeline_wait(const struct gpu *gpu, VkSemaphore timeline, uint64_t value,
                       uint64_t timeout_ns) {
    const VkSemaphoreWaitInfo wait = {
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
        .semaphoreCount = 1,
        .pSemaphores = &timeline,
        .pValues = &value,
    };
    return vkWaitSemaphores(gpu->device, &wait, timeout_ns);
}
