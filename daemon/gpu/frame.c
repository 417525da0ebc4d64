#include "daemon/gpu/frame.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/gpu/command_buffer.h"

/* Recording takes a tenth of a small job's time. Kernels read their arguments from the table, so a
 * short batch of dispatches can reuse the command buffer of an earlier one of the same form. */
#define RECORDINGS 32
#define MAX_REUSED_COMMANDS 4

/* The table holds the kernels' arguments. A read across the bus takes as long as a small kernel
 * does, so the table lies in the device's mapped memory. If a job's later dispatches must check for
 * an earlier fault, its status word is here too. Other jobs' status words are in host memory, which
 * the CPU reads quickly. */
struct table {
    uint32_t statuses[GPU_BATCH_JOBS];
    struct dispatch_args args[GPU_BATCH_COMMANDS];
    struct dispatch_constants constants[GPU_BATCH_COMMANDS];
    struct expression_args expressions[GPU_BATCH_COMMANDS];
    char zeroed_bytes[GPU_BATCH_ZEROES];
};

/* A command buffer, and the form of the batch that it was recorded for. */
struct recording {
    VkCommandBuffer command_buffer;
    uint64_t last_use; /* a submission's number */
    bool follows;
    unsigned destroyed_pipelines; /* pipeline_destroyed_count() when it was recorded */
    uint32_t fused_count;         /* 0 if it cannot be reused */
    struct fused_command fused[MAX_REUSED_COMMANDS];
};

struct frame {
    struct gpu *gpu;
    VkCommandPool pool;
    VkEvent event;
    VkQueryPool timestamps; /* one before the batch and one after it */
    struct gpu_block *table, *statuses;
    bool table_is_on_host; /* Workgroups then cannot afford to wait on a counter in it. */
    struct recording recordings[RECORDINGS]; /* a hash table: see recording_for() */
    uint32_t status_readers[GPU_BATCH_JOBS]; /* the jobs whose status words are in the table */
    uint32_t status_reader_count;
};

static bool init_frame(struct gpu *gpu, struct frame *frame, struct error *error) {
    const VkQueryPoolCreateInfo queries = {
        .sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
        .queryType = VK_QUERY_TYPE_TIMESTAMP,
        .queryCount = 2,
    };
    const VkEventCreateInfo event = {.sType = VK_STRUCTURE_TYPE_EVENT_CREATE_INFO};
    if (!command_pool_create(gpu, gpu->adapter->queue_family, &frame->pool, error) ||
        !vulkan_check(vkCreateEvent(gpu->device, &event, NULL, &frame->event), "create an event",
                      error) ||
        !vulkan_check(vkCreateQueryPool(gpu->device, &queries, NULL, &frame->timestamps),
                      "create timestamps", error))
        return false;
    for (int i = 0; i < RECORDINGS; i++) {
        if (!command_buffer_create(gpu, frame->pool, &frame->recordings[i].command_buffer, error))
            return false;
    }
    frame->table = gpu_block_create(gpu, GPU_MEMORY_WINDOW, sizeof(struct table), error);
    frame->table_is_on_host = !frame->table;
    if (!frame->table) /* Other programs may have taken all of that memory. */
        frame->table = gpu_block_create(gpu, GPU_MEMORY_HOST, sizeof(struct table), error);
    if (frame->table)
        frame->statuses =
            gpu_block_create(gpu, GPU_MEMORY_HOST, GPU_BATCH_JOBS * sizeof(uint32_t), error);
    return frame->statuses != NULL;
}

struct frame *frame_create(struct gpu *gpu, struct error *error) {
    struct frame *frame = calloc(1, sizeof *frame);
    if (!frame)
        return FAIL_NULL(error, VKM_NO_MEMORY, "no host memory for the queue");
    frame->gpu = gpu;
    if (init_frame(gpu, frame, error))
        return frame;
    frame_destroy(frame);
    return NULL;
}

void frame_destroy(struct frame *frame) {
    if (!frame)
        return;
    struct gpu *gpu = frame->gpu;
    vkDestroyCommandPool(gpu->device, frame->pool, NULL);
    vkDestroyEvent(gpu->device, frame->event, NULL);
    vkDestroyQueryPool(gpu->device, frame->timestamps, NULL);
    gpu_block_destroy(gpu, frame->table);
    gpu_block_destroy(gpu, frame->statuses);
    free(frame);
}

static struct table *table_of(const struct frame *frame) {
    return (struct table *)frame->table->bytes;
}

static bool reads_its_status(const struct gpu_job *job) {
    const struct gpu_command *last = job->count ? &job->commands[job->count - 1] : NULL;
    return last && last->kind == GPU_DISPATCH &&
           (last->step != 0 || last->args->flags & FLAG_MAY_FOLLOW_FAULT);
}

static void clear_statuses(struct frame *frame, const struct gpu_submission *submission) {
    memset(frame->statuses->bytes, 0, submission->count * sizeof(uint32_t));
    frame->status_reader_count = 0;
    for (uint32_t job = 0; job < submission->count; job++) {
        if (reads_its_status(&submission->jobs[job])) {
            frame->status_readers[frame->status_reader_count++] = job;
            table_of(frame)->statuses[job] = 0;
        }
    }
}

#define JOB_CONSTANT_BYTES ((ID_COUNT - ID_FIRST_PLANNED) * sizeof(uint32_t))
_Static_assert(JOB_CONSTANT_BYTES <= sizeof(struct dispatch_constants),
               "every constant has a place");

static void write_expression(struct expression_args *entry, const struct gpu_command *command) {
    const size_t first = sizeof entry->address;
    uint32_t axes = FIELD(command->expression->code[CODE_HEADER], HEADER_AXES);
    memcpy(entry->address, command->sources, first);
    memcpy((char *)entry + first, (const char *)command->expression + first,
           offsetof(struct expression_args, axes) + axes * sizeof *entry->axes - first);
}

/* Writes entry i of the table for command i of the order. The device's mapped memory is quick only
 * for writes in order, so each entry is put together first. */
static void write_args(const struct frame *frame, const struct gpu_submission *submission,
                       const struct dispatch_list *list) {
    const uint32_t bus_bytes = frame->table_is_on_host ? 0 : submission->bus_bytes;
    uint32_t zeroed_bytes = 0;
    for (uint32_t i = 0; i < list->command_count; i++) {
        const struct placed_command *placed = &list->order[i];
        if (!placed->pipeline)
            continue;
        const struct gpu_job *job = &submission->jobs[placed->job];
        const struct gpu_block *home = reads_its_status(job) ? frame->table : frame->statuses;
        uint64_t table = frame->table->address;
        struct dispatch_args args = command_args(
            placed->command,
            job->status ? job->status : home->address + placed->job * sizeof(uint32_t), table);
        if (args.zeroed_bytes && !placed->command->address[ARG_CARRY]) {
            args.address[ARG_CARRY] = table + offsetof(struct table, zeroed_bytes) + zeroed_bytes;
            args.flags |= FLAG_HAS_ARRAY << ARG_CARRY;
        }
        zeroed_bytes += args.zeroed_bytes;
        args.loading_groups = command_loading_groups(placed->command, bus_bytes);
        table_of(frame)->args[i] = args;
        if (placed->command->constants)
            memcpy(&table_of(frame)->constants[i], placed->command->constants + ID_FIRST_PLANNED,
                   JOB_CONSTANT_BYTES);
        if (placed->command->expression)
            write_expression(&table_of(frame)->expressions[i], placed->command);
    }
    memset(table_of(frame)->zeroed_bytes, 0, zeroed_bytes);
}

/* A dispatch runs the workgroups from `first` up to `end`. */
struct group_range {
    uint32_t first, end;
};

static struct group_range range_of(const struct gpu_submission *submission,
                                   const struct placed_command *placed,
                                   const struct fused_command *fused) {
    const struct gpu_job *job = &submission->jobs[placed->job];
    bool ends_early = job->end_group && placed->command == &job->commands[job->count - 1];
    return (struct group_range){placed->command == job->commands ? job->first_group : 0,
                                ends_early ? job->end_group : fused->groups};
}

/* Points the next dispatch at the table's entries from `first` on. */
static void record_push_constants(const struct frame *frame, VkCommandBuffer command_buffer,
                                  uint32_t first, uint32_t first_group) {
    uint64_t table = frame->table->address;
    const struct dispatch_tables tables = {
        table + offsetof(struct table, args) + first * sizeof(struct dispatch_args),
        table + offsetof(struct table, constants) + first * sizeof(struct dispatch_constants),
        table + offsetof(struct table, expressions) + first * sizeof(struct expression_args),
        first_group,
    };
    vkCmdPushConstants(command_buffer, frame->gpu->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                       sizeof tables, &tables);
}

/* The push constants must be those of the range's start. A range past the device's limit goes in
 * parts, which run together. */
static void record_dispatch(const struct frame *frame, VkCommandBuffer command_buffer,
                            const struct fused_command *fused, struct group_range range) {
    uint32_t limit = frame->gpu->adapter->base.properties.limits.maxComputeWorkGroupCount[0];
    for (; range.end - range.first > limit; range.first += limit) {
        vkCmdDispatch(command_buffer, limit, 1, fused->count);
        record_push_constants(frame, command_buffer, fused->first, range.first + limit);
    }
    vkCmdDispatch(command_buffer, range.end - range.first, 1, fused->count);
}

static void record_timestamp(VkCommandBuffer command_buffer, VkQueryPool timestamps,
                             uint32_t index) {
    if (timestamps)
        vkCmdWriteTimestamp(command_buffer, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps,
                            index);
}

static void record_list(const struct frame *frame, VkCommandBuffer command_buffer,
                        const struct gpu_submission *submission, const struct dispatch_list *list) {
    VkQueryPool timestamps = submission->timed ? frame->timestamps : VK_NULL_HANDLE;
    VkPipelineStageFlags stages = (list->dispatch_count ? COMPUTE : 0) |
                                  (list->dispatch_count < list->fused_count ? TRANSFER : 0);
    if (timestamps)
        vkCmdResetQueryPool(command_buffer, timestamps, 0, 2);
    if (submission->follows && stages)
        record_barrier(command_buffer, COMPUTE | TRANSFER, stages);
    if (list->fused_count == 0)
        record_timestamp(command_buffer, timestamps, 0);
    for (uint32_t i = 0; i < list->fused_count; i++) {
        const struct fused_command *fused = &list->fused[i];
        const struct placed_command *placed = &list->order[fused->first];
        const struct gpu_command *command = placed->command;
        const struct group_range range = range_of(submission, placed, fused);
        /* Setting state needs no barrier, so it is done while the level before still runs. */
        if (fused->pipeline && (i == 0 || fused->pipeline != fused[-1].pipeline))
            pipeline_record_bind(command_buffer, fused->pipeline);
        if (fused->pipeline)
            record_push_constants(frame, command_buffer, fused->first, range.first);
        if (i == 0)
            record_timestamp(command_buffer, timestamps, 0);
        else if (fused->level != fused[-1].level)
            record_barrier(command_buffer, stages, stages);
        if (fused->pipeline)
            record_dispatch(frame, command_buffer, fused, range);
        else if (command->kind == GPU_COPY)
            block_record_copy(command_buffer, command->from, command->to, command->size);
        else
            block_record_zero(command_buffer, command->to, command->size);
    }
    record_timestamp(command_buffer, timestamps, 1);
    if (stages)
        record_barrier(command_buffer, stages, HOST);
}

static bool record(const struct frame *frame, VkCommandBuffer command_buffer, bool reusable,
                   const struct gpu_submission *submission, const struct dispatch_list *list,
                   struct error *error) {
    /* Vulkan counts a command buffer as pending until a semaphore says otherwise, even after its
     * event is set. So a reusable one must allow simultaneous use. */
    const VkCommandBufferBeginInfo begin = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
        .flags = reusable ? VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT
                          : VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT,
    };
    if (!vulkan_check(vkBeginCommandBuffer(command_buffer, &begin), "record the job", error))
        return false;
    record_list(frame, command_buffer, submission, list);
    if (reusable)
        vkCmdSetEvent(command_buffer, frame->event, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    return vulkan_check(vkEndCommandBuffer(command_buffer), "record the job", error);
}

/* Returns the slot for a batch of this form. Batches that cannot be reused all take slot 0. */
static struct recording *recording_for(struct frame *frame, const struct recording *wanted) {
    uint64_t hash = 0;
    for (uint32_t i = 0; i < wanted->fused_count; i++) {
        const struct fused_command *fused = &wanted->fused[i];
        hash = hash * 7 + (uintptr_t)fused->pipeline / 16 + fused->groups * 5 + fused->count * 2 +
               wanted->follows;
    }
    return &frame->recordings[wanted->fused_count ? 1 + hash % (RECORDINGS - 1) : 0];
}

VkCommandBuffer frame_prepare(struct frame *frame, const struct gpu_submission *submission,
                              const struct dispatch_list *list, uint64_t number, uint64_t signalled,
                              bool *reused, struct error *error) {
    clear_statuses(frame, submission);
    write_args(frame, submission, list);

    /* Only whole dispatches are reused: a copy or a fill names buffers, which may soon be
     * destroyed. */
    struct recording wanted = {.follows = submission->follows,
                               .destroyed_pipelines = pipeline_destroyed_count()};
    if (list->fused_count <= MAX_REUSED_COMMANDS && list->dispatch_count == list->fused_count &&
        !submission->timed && !list->has_cuts)
        wanted.fused_count = list->fused_count;
    size_t size = wanted.fused_count * sizeof *wanted.fused;
    memcpy(wanted.fused, list->fused, size);
    struct recording *recording = recording_for(frame, &wanted);
    *reused = size && recording->fused_count == wanted.fused_count &&
              recording->follows == wanted.follows &&
              recording->destroyed_pipelines == wanted.destroyed_pipelines &&
              memcmp(recording->fused, wanted.fused, size) == 0;
    if (!*reused) {
        /* A slot may be recorded anew only once the timeline has passed its last use. Slot 0 always
         * may, because each use of it signals the timeline. */
        if (recording->last_use > signalled) {
            wanted.fused_count = 0;
            recording = &frame->recordings[0];
        }
        recording->fused_count = 0;
        wanted.command_buffer = recording->command_buffer;
        if (!record(frame, wanted.command_buffer, wanted.fused_count != 0, submission, list, error))
            return NULL;
        *recording = wanted;
    }
    recording->last_use = number;
    return recording->command_buffer;
}

VkEvent frame_event(const struct frame *frame) {
    return frame->event;
}

const uint32_t *frame_statuses(const struct frame *frame) {
    uint32_t *statuses = (uint32_t *)frame->statuses->bytes;
    for (uint32_t i = 0; i < frame->status_reader_count; i++)
        statuses[frame->status_readers[i]] = table_of(frame)->statuses[frame->status_readers[i]];
    return statuses;
}

uint64_t frame_nanoseconds(const struct frame *frame) {
    const struct adapter *adapter = frame->gpu->adapter;
    uint64_t ticks[2];
    if (vkGetQueryPoolResults(frame->gpu->device, frame->timestamps, 0, 2, sizeof ticks, ticks,
                              sizeof *ticks,
                              VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT) != VK_SUCCESS)
        return 0;
    uint64_t elapsed = (ticks[1] - ticks[0]) & UINT64_MAX >> (64 - adapter->timestamp_bits);
    return (uint64_t)((double)elapsed * adapter->base.properties.limits.timestampPeriod);
}
