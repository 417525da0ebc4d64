#include "daemon/gpu/record.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Drivers have kept the size of one fill or copy in 32 bits. */
#define PIECE (UINT64_C(1) << 30)

/* Each job of a fused dispatch gets as many workgroups as the largest, and its spare ones end at
 * once. So jobs fuse if they are all this small, or within a factor of two. */
#define FEW_GROUPS 8
/* Jobs of more fill the device anyway. It is below any device's limit for one dimension. */
#define MAX_FUSED_GROUPS 1024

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
    for (uint64_t done = 0; done < size; done += PIECE) {
        const VkBufferCopy range = {from.offset + done, to.offset + done, MIN(PIECE, size - done)};
        vkCmdCopyBuffer(frame->commands, block_buffer(from.block), block_buffer(to.block), 1,
                        &range);
    }
}

static void zero(const struct frame *frame, struct gpu_place place, uint64_t size) {
    for (uint64_t done = 0; done < size; done += PIECE)
        vkCmdFillBuffer(frame->commands, block_buffer(place.block), place.offset + done,
                        MIN(PIECE, size - done), 0);
}

/* Within a level, each pipeline is bound once, and jobs that can fuse are neighbours. */
static int by_level_and_pipeline(const void *left, const void *right) {
    const struct placed_command *a = left, *b = right;
    if (a->level != b->level)
        return a->level < b->level ? -1 : 1;
    if (a->pipeline != b->pipeline)
        return (uintptr_t)a->pipeline < (uintptr_t)b->pipeline ? -1 : 1;
    return (a->groups > b->groups) - (a->groups < b->groups);
}

static struct table *table_of(const struct frame *frame) {
    return (struct table *)frame->table->bytes;
}

/* Clears a job's status word, and returns its address. */
static uint64_t start_status(struct frame *frame, const struct gpu_job *job, uint32_t index) {
    const struct gpu_command *last = job->count ? &job->commands[job->count - 1] : NULL;
    const struct gpu_block *home = frame->statuses;
    if (last && last->kind == GPU_DISPATCH && last->step != 0) {
        frame->chained[frame->chained_count++] = index;
        home = frame->table;
    }
    ((uint32_t *)home->bytes)[index] = 0;
    return home->address + index * sizeof(uint32_t);
}

const uint32_t *record_statuses(const struct frame *frame) {
    uint32_t *statuses = (uint32_t *)frame->statuses->bytes;
    for (uint32_t i = 0; i < frame->chained_count; i++)
        statuses[frame->chained[i]] = table_of(frame)->statuses[frame->chained[i]];
    return statuses;
}

static uint32_t order_commands(struct frame *frame, const struct gpu_job *jobs, uint32_t count) {
    uint32_t total = 0;
    bool sorted = true;
    frame->chained_count = 0;
    for (uint32_t job = 0; job < count; job++) {
        uint64_t status = start_status(frame, &jobs[job], job);
        for (uint32_t i = 0; i < jobs[job].count; i++) {
            const struct gpu_command *command = &jobs[job].commands[i];
            struct placed_command *placed = &frame->order[total++];
            *placed =
                (struct placed_command){command, .status = status, .level = jobs[job].level + i};
            if (command->kind == GPU_DISPATCH) {
                placed->pipeline = command->pipeline;
                placed->groups = command->record->groups;
            }
            sorted = sorted && (total == 1 || by_level_and_pipeline(placed - 1, placed) <= 0);
        }
    }
    if (!sorted)
        qsort(frame->order, total, sizeof *frame->order, by_level_and_pipeline);
    return total;
}

/* Returns the stages that the commands use. Command i of the order has record i. */
static VkPipelineStageFlags fill_table(const struct frame *frame, uint32_t total) {
    VkPipelineStageFlags stages = 0;
    for (uint32_t i = 0; i < total; i++) {
        const struct placed_command *placed = &frame->order[i];
        stages |= placed->pipeline ? COMPUTE : TRANSFER;
        if (!placed->pipeline)
            continue;
        /* The window is quick only for writes in order, each byte once. */
        struct job_record record = *placed->command->record;
        memcpy(record.address, placed->command->address, sizeof record.address);
        record.step = placed->command->step;
        record.status = placed->status;
        table_of(frame)->records[i] = record;
    }
    return stages;
}

static void set_state(const struct gpu *gpu, const struct frame *frame, uint32_t index) {
    const struct placed_command *placed = &frame->order[index];
    if (index == 0 || placed->pipeline != placed[-1].pipeline)
        vkCmdBindPipeline(frame->commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                          pipeline_handle(placed->pipeline));
    VkDeviceAddress record =
        frame->table->address + offsetof(struct table, records) + index * sizeof(struct job_record);
    vkCmdPushConstants(frame->commands, gpu->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof record,
                       &record);
}

/* Dispatches the first of `left` commands, with those after it that can fuse. Returns how many. */
static uint32_t dispatch(const struct gpu *gpu, const struct frame *frame,
                         const struct placed_command *first, uint32_t left) {
    uint64_t most = MIN(MAX(UINT64_C(2) * first->groups, FEW_GROUPS), MAX_FUSED_GROUPS);
    uint32_t fused = 1;
    while (fused < left && first[fused].level == first->level &&
           first[fused].pipeline == first->pipeline && first[fused].groups <= most)
        fused++;
    /* The fewest rows, of even length, so that fewer workgroups than rows are wasted. */
    uint64_t groups = first[fused - 1].groups;
    uint64_t rows =
        howmany(groups, gpu->adapter->base.properties.limits.maxComputeWorkGroupCount[0]);
    vkCmdDispatch(frame->commands, (uint32_t)howmany(groups, rows), (uint32_t)rows, fused);
    return fused;
}

static void timestamp(const struct frame *frame, uint32_t index) {
    vkCmdWriteTimestamp(frame->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, frame->timestamps,
                        index);
}

uint32_t record_batch(const struct gpu *gpu, struct frame *frame,
                      const struct gpu_submission *submission) {
    uint32_t total = order_commands(frame, submission->jobs, submission->count), dispatches = 0;
    VkPipelineStageFlags stages = fill_table(frame, total);
    if (submission->timed)
        vkCmdResetQueryPool(frame->commands, frame->timestamps, 0, 2);
    if (submission->follows && stages)
        barrier(frame, COMPUTE | TRANSFER, stages);

    if (submission->timed && total == 0)
        timestamp(frame, 0);
    for (uint32_t i = 0, taken; i < total; i += taken) {
        const struct placed_command *placed = &frame->order[i];
        const struct gpu_command *command = placed->command;
        /* State needs no barrier, so it is set while the level before still runs. */
        if (command->kind == GPU_DISPATCH)
            set_state(gpu, frame, i);
        if (submission->timed && i == 0)
            timestamp(frame, 0);
        if (i > 0 && placed->level != placed[-1].level)
            barrier(frame, stages, stages);
        taken = 1;
        if (command->kind == GPU_DISPATCH) {
            taken = dispatch(gpu, frame, placed, total - i);
            dispatches++;
        } else if (command->kind == GPU_COPY) {
            copy(frame, command->from, command->to, command->size);
        } else {
            zero(frame, command->to, command->size);
        }
    }
    if (submission->timed)
        timestamp(frame, 1);
    if (stages)
        barrier(frame, stages, HOST);
    return dispatches;
}
