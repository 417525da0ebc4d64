#include "daemon/gpu/record.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Drivers have kept the size of one fill in 32 bits. Copies are no larger than a message. */
#define FILL_PIECE (UINT64_C(1) << 30)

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

static void barrier(const struct frame *frame, VkPipelineStageFlags from, VkPipelineStageFlags to) {
    const VkMemoryBarrier memory = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
        .srcAccessMask = writes_of(from),
        .dstAccessMask = reads_of(to) | writes_of(to),
    };
    vkCmdPipelineBarrier(frame->commands, from, to, 0, 1, &memory, 0, NULL, 0, NULL);
}

static void copy(const struct frame *frame, struct gpu_place from, struct gpu_place to,
                 uint64_t size) {
    const VkBufferCopy range = {from.offset, to.offset, size};
    vkCmdCopyBuffer(frame->commands, block_buffer(from.block), block_buffer(to.block), 1, &range);
}

static void copy_table(const struct frame *frame, enum gpu_memory from, enum gpu_memory to,
                       uint64_t size) {
    copy(frame, (struct gpu_place){frame->tables[from], 0},
         (struct gpu_place){frame->tables[to], 0}, size);
}

static void zero(const struct frame *frame, struct gpu_place place, uint64_t size) {
    for (uint64_t done = 0; done < size; done += FILL_PIECE)
        vkCmdFillBuffer(frame->commands, block_buffer(place.block), place.offset + done,
                        MIN(FILL_PIECE, size - done), 0);
}

static const struct gpu_pipeline *pipeline_of(const struct placed_command *placed) {
    return placed->command->kind == GPU_DISPATCH ? placed->command->pipeline : NULL;
}

/* Within a level, each pipeline is bound once. */
static int by_level_and_pipeline(const void *left, const void *right) {
    const struct placed_command *a = left, *b = right;
    if (a->level != b->level)
        return a->level < b->level ? -1 : 1;
    uintptr_t first = (uintptr_t)pipeline_of(a), second = (uintptr_t)pipeline_of(b);
    return (first > second) - (first < second);
}

static uint32_t order_commands(struct frame *frame, const struct gpu_job *jobs, uint32_t count) {
    uint32_t total = 0;
    for (uint32_t job = 0; job < count; job++) {
        for (uint32_t i = 0; i < jobs[job].count; i++)
            frame->order[total++] =
                (struct placed_command){&jobs[job].commands[i], jobs[job].level + i, job};
    }
    qsort(frame->order, total, sizeof *frame->order, by_level_and_pipeline);
    return total;
}

/* Returns the stages that the commands use. Command i of the order has record i. */
static VkPipelineStageFlags fill_table(struct frame *frame, uint32_t jobs, uint32_t total) {
    struct table *table = (struct table *)frame->tables[GPU_MEMORY_HOST]->bytes;
    uint64_t statuses = frame->tables[GPU_MEMORY_DEVICE]->address;
    VkPipelineStageFlags stages = 0;
    memset(table->statuses, 0, jobs * sizeof *table->statuses);
    for (uint32_t i = 0; i < total; i++) {
        const struct placed_command *placed = &frame->order[i];
        stages |= pipeline_of(placed) ? COMPUTE : TRANSFER;
        if (pipeline_of(placed)) {
            table->records[i] = placed->command->record;
            table->records[i].status = statuses + placed->job * sizeof *table->statuses;
        }
    }
    return stages;
}

static uint64_t record_offset(uint32_t index) {
    return offsetof(struct table, records) + index * sizeof(struct job_record);
}

static void set_state(const struct gpu *gpu, const struct frame *frame, uint32_t index) {
    const struct placed_command *placed = &frame->order[index];
    if (index == 0 || pipeline_of(placed) != pipeline_of(placed - 1))
        vkCmdBindPipeline(frame->commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                          pipeline_handle(pipeline_of(placed)));
    VkDeviceAddress record = frame->tables[GPU_MEMORY_DEVICE]->address + record_offset(index);
    vkCmdPushConstants(frame->commands, gpu->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof record,
                       &record);
}

static void dispatch(const struct gpu *gpu, const struct frame *frame, uint64_t groups) {
    /* The fewest rows, of even length, so that fewer workgroups than rows are wasted. */
    uint64_t rows =
        howmany(groups, gpu->adapter->base.properties.limits.maxComputeWorkGroupCount[0]);
    vkCmdDispatch(frame->commands, (uint32_t)howmany(groups, rows), (uint32_t)rows, 1);
}

static void timestamp(const struct frame *frame, uint32_t index) {
    vkCmdWriteTimestamp(frame->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, frame->timestamps,
                        index);
}

void record_batch(const struct gpu *gpu, struct frame *frame, const struct gpu_job *jobs,
                  uint32_t count, bool timed) {
    uint32_t total = order_commands(frame, jobs, count);
    VkPipelineStageFlags stages = fill_table(frame, count, total);
    if (timed)
        vkCmdResetQueryPool(frame->commands, frame->timestamps, 0, 2);
    if (stages & COMPUTE)
        copy_table(frame, GPU_MEMORY_HOST, GPU_MEMORY_DEVICE, record_offset(total));
    /* This also orders the batch after all earlier submissions. */
    barrier(frame, COMPUTE | TRANSFER, COMPUTE | TRANSFER);

    if (timed && total == 0)
        timestamp(frame, 0);
    for (uint32_t i = 0; i < total; i++) {
        const struct gpu_command *command = frame->order[i].command;
        /* State needs no barrier, so it is set while the level before still runs. */
        if (command->kind == GPU_DISPATCH)
            set_state(gpu, frame, i);
        if (timed && i == 0)
            timestamp(frame, 0);
        if (i > 0 && frame->order[i].level != frame->order[i - 1].level)
            barrier(frame, stages, stages);
        if (command->kind == GPU_DISPATCH)
            dispatch(gpu, frame, command->record.groups);
        else if (command->kind == GPU_COPY)
            copy(frame, command->from, command->to, command->size);
        else
            zero(frame, command->to, command->size);
    }
    if (timed)
        timestamp(frame, 1);

    if (stages & COMPUTE) {
        barrier(frame, COMPUTE, TRANSFER);
        copy_table(frame, GPU_MEMORY_DEVICE, GPU_MEMORY_HOST, count * sizeof(uint32_t));
    }
    barrier(frame, COMPUTE | TRANSFER, HOST);
}
