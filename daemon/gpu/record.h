/* Recording a batch of jobs into a command buffer. For gpu/ only. */
#ifndef GPU_RECORD_H
#define GPU_RECORD_H

#include "daemon/gpu/command.h"
#include "daemon/gpu/internal.h"

/* Kernels read this from device memory, since a read across the bus takes as long as a small kernel
 * does. The host writes a twin, which the submission copies in; status words are copied back. */
struct table {
    uint32_t statuses[GPU_BATCH_JOBS];
    struct job_record records[GPU_BATCH_COMMANDS];
};

struct placed_command {
    const struct gpu_command *command;
    uint32_t level;
    uint32_t job;
};

/* What one submission in flight uses. */
struct frame {
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkQueryPool timestamps; /* before and after */
    struct gpu_block *tables[GPU_MEMORY_KINDS];
    struct placed_command order[GPU_BATCH_COMMANDS];
};

/* Between the beginning and the end of the frame's command buffer. */
void record_batch(const struct gpu *gpu, struct frame *frame, const struct gpu_job *jobs,
                  uint32_t count, bool timed);

#endif
