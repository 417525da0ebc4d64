/* A side queue runs polling kernels beside the jobs of the device's main queue, one submission at a
 * time. On a device with no queue to spare it is the main queue, and only the thread that uses that
 * may use it. */
#pragma once

#include "daemon/gpu/pipeline.h"
#include "shaders/polling/args.h"

struct gpu_side_queue;

/* The dispatches of one submission run together, with no barrier between them. */
struct gpu_side_dispatch {
    const struct gpu_pipeline *pipeline;
    uint32_t groups;
    struct polling_addresses addresses;
};

/* `index` is below GPU_SIDE_QUEUES. */
struct gpu_side_queue *gpu_side_queue_create(struct gpu *gpu, uint32_t index, struct error *error);
/* The last submission must have ended. Accepts NULL. */
void gpu_side_queue_destroy(struct gpu_side_queue *queue);

/* The last submission must have ended. */
bool gpu_side_queue_submit(struct gpu_side_queue *queue, const struct gpu_side_dispatch *dispatches,
                           uint32_t count, struct error *error);
/* Waits for up to `timeout_ns`, and sets *ended if the last submission has ended. The host then
 * sees all that it wrote. Nothing runs on a lost device, so *ended is set with that error too. */
bool gpu_side_queue_wait(struct gpu_side_queue *queue, uint64_t timeout_ns, bool *ended,
                         struct error *error);
