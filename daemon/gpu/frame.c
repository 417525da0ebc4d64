#include "daemon/gpu/frame.h"

#include <string.h>

/* A read across the bus takes as long as a small kernel does, so kernels read this from the window.
 * Only a job that goes on after a possible fault reads its status word; the others' words are in
 * host memory. */
struct table {
    uint32_t statuses[GPU_BATCH_JOBS];
    struct dispatch_args records[GPU_BATCH_COMMANDS];
    struct dispatch_constants constants[GPU_BATCH_COMMANDS];
    char zeroes[GPU_BATCH_ZEROES];
};

static bool create_commands(struct gpu *gpu, struct frame *frame, struct error *error) {
    const VkCommandPoolCreateInfo pool = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
        .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
        .queueFamilyIndex = gpu->adapter->queue_family,
    };
    bool ok = vulkan_check(vkCreateCommandPool(gpu->device, &pool, NULL, &frame->pool),
                           "create a command pool", error);
    const VkCommandBufferAllocateInfo commands = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = frame->pool,
        .commandBufferCount = 1,
    };
    for (int i = 0; ok && i < FRAME_RECORDINGS; i++)
        ok = vulkan_check(
            vkAllocateCommandBuffers(gpu->device, &commands, &frame->recordings[i].commands),
            "create a command buffer", error);
    return ok;
}

bool frame_init(struct gpu *gpu, struct frame *frame, struct error *error) {
    const VkQueryPoolCreateInfo queries = {
        .sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
        .queryType = VK_QUERY_TYPE_TIMESTAMP,
        .queryCount = 2,
    };
    const VkEventCreateInfo event = {.sType = VK_STRUCTURE_TYPE_EVENT_CREATE_INFO};
    if (!create_commands(gpu, frame, error) ||
        !vulkan_check(vkCreateEvent(gpu->device, &event, NULL, &frame->event), "create an event",
                      error) ||
        !vulkan_check(vkCreateQueryPool(gpu->device, &queries, NULL, &frame->timestamps),
                      "create timestamps", error))
        return false;
    frame->table = gpu_block_create(gpu, GPU_MEMORY_WINDOW, sizeof(struct table), error);
    if (!frame->table) /* Other programs may have filled the window. */
        frame->table = gpu_block_create(gpu, GPU_MEMORY_HOST, sizeof(struct table), error);
    if (frame->table)
        frame->statuses =
            gpu_block_create(gpu, GPU_MEMORY_HOST, GPU_BATCH_JOBS * sizeof(uint32_t), error);
    return frame->statuses != NULL;
}

void frame_finish(struct gpu *gpu, struct frame *frame) {
    vkDestroyCommandPool(gpu->device, frame->pool, NULL);
    vkDestroyEvent(gpu->device, frame->event, NULL);
    vkDestroyQueryPool(gpu->device, frame->timestamps, NULL);
    gpu_block_destroy(gpu, frame->table);
    gpu_block_destroy(gpu, frame->statuses);
}

static struct table *table_of(const struct frame *frame) {
    return (struct table *)frame->table->bytes;
}

static bool is_chained(const struct gpu_job *job) {
    const struct gpu_command *last = job->count ? &job->commands[job->count - 1] : NULL;
    return last && last->kind == GPU_DISPATCH &&
           (last->step != 0 || last->args->flags & FLAG_AFTER_RISK);
}

static void clear_statuses(struct frame *frame, const struct gpu_submission *submission) {
    memset(frame->statuses->bytes, 0, submission->count * sizeof(uint32_t));
    frame->chained_count = 0;
    for (uint32_t job = 0; job < submission->count; job++) {
        if (is_chained(&submission->jobs[job])) {
            frame->chained[frame->chained_count++] = job;
            table_of(frame)->statuses[job] = 0;
        }
    }
}

const uint32_t *frame_statuses(const struct frame *frame) {
    uint32_t *statuses = (uint32_t *)frame->statuses->bytes;
    for (uint32_t i = 0; i < frame->chained_count; i++)
        statuses[frame->chained[i]] = table_of(frame)->statuses[frame->chained[i]];
    return statuses;
}

#define JOB_CONSTANT_BYTES ((ID_COUNT - ID_FIRST_OF_JOB) * sizeof(uint32_t))
_Static_assert(JOB_CONSTANT_BYTES <= sizeof(struct dispatch_constants),
               "every constant has a place");

/* Command i of the order has record i. The window is quick only for writes in order. */
static void write_records(const struct frame *frame, const struct gpu_job *jobs,
                          const struct agenda *agenda) {
    uint32_t zeroes = 0;
    for (uint32_t i = 0; i < agenda->command_count; i++) {
        const struct placed_command *placed = &agenda->order[i];
        if (!placed->pipeline)
            continue;
        const struct gpu_block *home =
            is_chained(&jobs[placed->job]) ? frame->table : frame->statuses;
        struct dispatch_args record = *placed->command->args;
        memcpy(record.address, placed->command->address, sizeof record.address);
        record.step = placed->command->step;
        record.status = home->address + placed->job * sizeof(uint32_t);
        if (record.zeroes)
            record.address[ARG_CARRY] =
                frame->table->address + offsetof(struct table, zeroes) + zeroes;
        zeroes += record.zeroes;
        /* No kernel gets a null address: has_array() in shaders/lib/kernel.glsl says why. */
        for (int slot = 0; slot < ARG_ADDRESSES; slot++) {
            record.flags |= record.address[slot] ? FLAG_HAS_ARRAY << slot : 0;
            record.address[slot] =
                record.address[slot] ? record.address[slot] : frame->table->address;
        }
        table_of(frame)->records[i] = record;
        if (placed->command->constants)
            memcpy(&table_of(frame)->constants[i], placed->command->constants + ID_FIRST_OF_JOB,
                   JOB_CONSTANT_BYTES);
    }
    memset(table_of(frame)->zeroes, 0, zeroes);
}

void frame_load(struct frame *frame, const struct gpu_submission *submission,
                const struct agenda *agenda) {
    clear_statuses(frame, submission);
    write_records(frame, submission->jobs, agenda);
}

/* Those that cannot be used again all take the first. */
static struct recording *recording_for(struct frame *frame, const struct recording *wanted) {
    uint64_t hash = 0;
    for (uint32_t i = 0; i < wanted->action_count; i++) {
        const struct action *action = &wanted->actions[i];
        hash = hash * 7 + (uintptr_t)action->pipeline / 16 + action->groups * 5 +
               action->count * 2 + wanted->follows;
    }
    return &frame->recordings[wanted->action_count ? 1 + hash % (FRAME_RECORDINGS - 1) : 0];
}

struct recording *frame_record(const struct gpu *gpu, struct frame *frame,
                               const struct gpu_submission *submission, const struct agenda *agenda,
                               uint64_t signalled, bool *reused, struct error *error) {
    /* A copy names buffers, which may not last. Pipelines nearly always do. */
    struct recording wanted = {.follows = submission->follows,
                               .destroyed_pipelines = gpu->destroyed_pipelines};
    if (agenda->action_count <= RECORDING_ACTIONS &&
        agenda->dispatch_count == agenda->action_count && !submission->timed)
        wanted.action_count = agenda->action_count;
    size_t size = wanted.action_count * sizeof *wanted.actions;
    memcpy(wanted.actions, agenda->actions, size);
    struct recording *recording = recording_for(frame, &wanted);
    *reused = size && recording->action_count == wanted.action_count &&
              recording->follows == wanted.follows &&
              recording->destroyed_pipelines == wanted.destroyed_pipelines &&
              memcmp(recording->actions, wanted.actions, size) == 0;
    if (*reused)
        return recording;
    /* Only the timeline frees a recording for replacing. The first's last use has signalled it. */
    if (recording->last_use > signalled) {
        wanted.action_count = 0;
        recording = recording_for(frame, &wanted);
    }

    const struct recorder recorder = {
        .gpu = gpu,
        .commands = recording->commands,
        .tables = {.records = frame->table->address + offsetof(struct table, records),
                   .constants = frame->table->address + offsetof(struct table, constants)},
        .timestamps = submission->timed ? frame->timestamps : VK_NULL_HANDLE,
        .event = wanted.action_count ? frame->event : VK_NULL_HANDLE,
    };
    recording->action_count = 0;
    if (!record_batch(&recorder, agenda, submission->follows, error))
        return NULL;
    wanted.commands = recording->commands;
    *recording = wanted;
    return recording;
}
