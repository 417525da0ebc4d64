#include "daemon/gpu/record.h"

#include <sys/param.h>

/* Drivers have kept the size of one fill or copy in 32 bits. */
#define PIECE (UINT64_C(1) << 30)

#define COMPUTE VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT
#define TRANSFER VK_PIPELINE_STAGE_TRANSFER_BIT
#define HOST VK_PIPELINE_STAGE_HOST_BIT

static VkAccessFlags writes_of(VkPipelineStageFlags stages) {
    return (stages & COMPUTE ? VK_ACCESS_SHADER_WRITE_BIT : 0) |
           (stages & TRANSFER ? VK_ACCESS_TRANSFER_WRITE_BIT : 0);
}

static VkAccessFlags reads_of(VkPipelineStageFlags stages) {
    return (stages & COMPUTE ? VK_ACCESS_SHADER_READ_BIT : 0) |
           (stages & TRANSFER ? VK_ACCESS_TRANSFER_READ_BIT : 0) |
           (stages & HOST ? VK_ACCESS_HOST_READ_BIT : 0);
}

static void barrier(const struct recorder *recorder, VkPipelineStageFlags from,
                    VkPipelineStageFlags to) {
    const VkMemoryBarrier memory = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
        .srcAccessMask = writes_of(from),
        .dstAccessMask = reads_of(to) | writes_of(to),
    };
    vkCmdPipelineBarrier(recorder->commands, from, to, 0, 1, &memory, 0, NULL, 0, NULL);
}

static void copy(const struct recorder *recorder, struct gpu_place from, struct gpu_place to,
                 uint64_t size) {
    for (uint64_t done = 0; done < size; done += PIECE) {
        const VkBufferCopy range = {from.offset + done, to.offset + done, MIN(PIECE, size - done)};
        vkCmdCopyBuffer(recorder->commands, block_buffer(from.block), block_buffer(to.block), 1,
                        &range);
    }
}

static void zero(const struct recorder *recorder, struct gpu_place place, uint64_t size) {
    for (uint64_t done = 0; done < size; done += PIECE)
        vkCmdFillBuffer(recorder->commands, block_buffer(place.block), place.offset + done,
                        MIN(PIECE, size - done), 0);
}

static void set_state(const struct recorder *recorder, const struct action *action, bool binds) {
    if (binds)
        vkCmdBindPipeline(recorder->commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                          pipeline_handle(action->pipeline));
    const struct dispatch_tables tables = {
        .records = recorder->tables.records + action->first * sizeof(struct dispatch_args),
        .constants = recorder->tables.constants + action->first * sizeof(struct dispatch_constants),
    };
    vkCmdPushConstants(recorder->commands, recorder->gpu->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                       sizeof tables, &tables);
}

static void dispatch(const struct recorder *recorder, const struct action *action) {
    /* The fewest rows, of even length, so that fewer workgroups than rows are wasted. */
    const VkPhysicalDeviceLimits *limits = &recorder->gpu->adapter->base.properties.limits;
    uint64_t groups = action->groups, rows = howmany(groups, limits->maxComputeWorkGroupCount[0]);
    vkCmdDispatch(recorder->commands, (uint32_t)howmany(groups, rows), (uint32_t)rows,
                  action->count);
}

static void timestamp(const struct recorder *recorder, uint32_t index) {
    if (recorder->timestamps)
        vkCmdWriteTimestamp(recorder->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                            recorder->timestamps, index);
}

static void record_actions(const struct recorder *recorder, const struct agenda *agenda,
                           VkPipelineStageFlags stages) {
    if (agenda->action_count == 0)
        timestamp(recorder, 0);
    for (uint32_t i = 0; i < agenda->action_count; i++) {
        const struct action *action = &agenda->actions[i];
        const struct gpu_command *command = agenda->order[action->first].command;
        /* State needs no barrier, so it is set while the level before still runs. */
        if (action->pipeline)
            set_state(recorder, action, i == 0 || action->pipeline != action[-1].pipeline);
        if (i == 0)
            timestamp(recorder, 0);
        else if (action->level != action[-1].level)
            barrier(recorder, stages, stages);
        if (action->pipeline)
            dispatch(recorder, action);
        else if (command->kind == GPU_COPY)
            copy(recorder, command->from, command->to, command->size);
        else
            zero(recorder, command->to, command->size);
    }
    timestamp(recorder, 1);
}

bool record_batch(const struct recorder *recorder, const struct agenda *agenda, bool follows,
                  struct error *error) {
    /* Until a semaphore says otherwise, Vulkan counts it as pending even after its event is set. */
    const VkCommandBufferBeginInfo begin = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
        .flags = recorder->event ? VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT
                                 : VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT,
    };
    if (!vulkan_check(vkBeginCommandBuffer(recorder->commands, &begin), "record the job", error))
        return false;
    VkPipelineStageFlags stages = (agenda->dispatch_count ? COMPUTE : 0) |
                                  (agenda->dispatch_count < agenda->action_count ? TRANSFER : 0);
    if (recorder->timestamps)
        vkCmdResetQueryPool(recorder->commands, recorder->timestamps, 0, 2);
    if (follows && stages)
        barrier(recorder, COMPUTE | TRANSFER, stages);
    record_actions(recorder, agenda, stages);
    if (stages)
        barrier(recorder, stages, HOST);
    if (recorder->event)
        vkCmdSetEvent(recorder->commands, recorder->event, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    return vulkan_check(vkEndCommandBuffer(recorder->commands), "record the job", error);
}
