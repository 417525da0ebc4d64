/* Recording a batch of jobs into a command buffer. For gpu/ only. */
#ifndef GPU_RECORD_H
#define GPU_RECORD_H

#include "daemon/gpu/command.h"
#include "daemon/gpu/internal.h"

/* A read across the bus takes as long as a small kernel does, so kernels read this from the window.
 * Only a job of several steps reads its status word; the others' words are in host memory. */
struct table {
    uint32_t statuses[GPU_BATCH_JOBS];
    struct job_record records[GPU_BATCH_COMMANDS];
};

struct placed_command {
    const struct gpu_command *command;
    const struct gpu_pipeline *pipeline; /* NULL for a copy or a fill */
    uint64_t status;
    uint32_t level;
    uint32_t groups;
};

/* What one submission in flight uses. */
struct frame {
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkQueryPool timestamps; /* before and after */
    struct gpu_block *table, *statuses;
    uint32_t chained[GPU_BATCH_JOBS]; /* the jobs whose status words are in the table */
    uint32_t chained_count;
    struct placed_command order[GPU_BATCH_COMMANDS];
};

/* Between the beginning and the end of the frame's command buffer. Returns the dispatches. */
uint32_t record_batch(const struct gpu *gpu, struct frame *frame,
                      const struct gpu_submission *submission);
/* Once the batch has finished. */
const uint32_t *record_statuses(const struct frame *frame);

#endif
