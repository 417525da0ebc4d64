/* A dispatch list is a batch in the order that the device runs it, with compatible dispatches fused
 * into one. It is plain data, with no Vulkan in it. */
#pragma once

#include "daemon/gpu/command.h"

/* One command of one job, with the keys by which it is sorted. */
struct placed_command {
    const struct gpu_command *command;
    const struct gpu_pipeline *pipeline; /* NULL for a copy or a fill */
    uint32_t job, level, groups;
    bool is_cut; /* Only a range of the dispatch's workgroups runs. */
};

/* One Vulkan dispatch, copy or fill. It has no padding, so that two can be compared as bytes. */
struct fused_command {
    const struct gpu_pipeline *pipeline;
    uint32_t first, count; /* the range of `order` that it runs */
    uint32_t groups;       /* the most workgroups that any of those commands needs */
    uint32_t level;
};

struct dispatch_list {
    uint32_t command_count, fused_count;
    uint32_t dispatch_count; /* how many of the fused commands are dispatches */
    bool has_cuts;
    uint32_t resumed_count; /* how many of the dispatches began in an earlier submission */
    struct placed_command order[GPU_BATCH_COMMANDS];
    struct fused_command fused[GPU_BATCH_COMMANDS];
};

void dispatch_list_build(struct dispatch_list *list, const struct gpu_job *jobs, uint32_t count);
