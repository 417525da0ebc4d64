/* A batch as the device is to see it: its commands in order, fused where they can be. Plain data.
 */
#ifndef GPU_AGENDA_H
#define GPU_AGENDA_H

#include "daemon/gpu/command.h"

struct placed_command {
    const struct gpu_command *command;
    const struct gpu_pipeline *pipeline; /* NULL for a copy or a fill */
    uint32_t job;
    uint32_t level;
    uint32_t groups;
};

/* One dispatch, copy or fill. It has no padding, so that two can be compared as bytes. */
struct action {
    const struct gpu_pipeline *pipeline;
    uint32_t first, count; /* its commands in the order; a dispatch has a record for each */
    uint32_t groups;       /* of the largest */
    uint32_t level;
};

struct agenda {
    uint32_t command_count, action_count, dispatch_count;
    struct placed_command order[GPU_BATCH_COMMANDS];
    struct action actions[GPU_BATCH_COMMANDS];
};

void agenda_make(struct agenda *agenda, const struct gpu_job *jobs, uint32_t count);

#endif
