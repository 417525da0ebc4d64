/* A queue's timeline semaphore holds the number of a submission that has finished. */
#pragma once

#include "daemon/gpu/context.h"

bool timeline_create(const struct gpu *gpu, uint64_t value, VkSemaphore *timeline,
                     struct error *error);
/* timeline_submit() submits the commands, and then sets the timeline to `value`. Either the
 * commands or the timeline may be NULL. */
VkResult timeline_submit(VkQueue queue, VkCommandBuffer command_buffer, VkSemaphore timeline,
                         uint64_t value);
VkResult timeline_wait(const struct gpu *gpu, VkSemaphore timeline, uint64_t value,
                       uint64_t timeout_ns);
