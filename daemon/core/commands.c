/* What the device is to do for a prepared task, and what that costs. */
#include "daemon/core/task.h"

#include <sys/param.h>

/* A GPU reaches host memory about this much slower than its own. */
#define HOST_COST_FACTOR 32
/* Of any job, so that empty ones too use up their client's turn. */
#define LEAST_COST (UINT64_C(16) << 10)

static struct gpu_place place_of(const struct task *task, struct binding binding) {
    struct gpu_place place =
        (binding.buffer ? binding.buffer->region : task->claims[GPU_MEMORY_HOST].region).place;
    place.offset += binding.offset;
    return place;
}

static uint64_t address_of(struct gpu_place place) {
    return place.block ? place.block->address + place.offset : 0;
}

static void write_dispatches(struct task *task) {
    const struct recipe *recipe = task->recipe;
    uint64_t bases[BASE_COUNT] = {[BASE_SCRATCH] =
                                      address_of(task->claims[GPU_MEMORY_DEVICE].region.place)};
    uint32_t count = 0;
    for (uint32_t step = 0; step < task->request.step_count; step++) {
        const struct plan *plan = &recipe->plans[step];
        for (int i = 0; i < STEP_OPERANDS; i++)
            bases[BASE_INPUT + i] =
                address_of(place_of(task, task->bindings[step * STEP_OPERANDS + i]));
        const struct buffer *first_input = task->bindings[step * STEP_OPERANDS].buffer;
        bases[BASE_SNAPSHOT] = first_input && !first_input->mapping
                                   ? bases[BASE_INPUT]
                                   : bases[BASE_SCRATCH] + plan->snapshot_offset;
        for (uint32_t i = 0; i < plan->count; i++, count++) {
            const struct dispatch *dispatch = &plan->dispatches[i];
            struct gpu_command *command = &task->commands[count];
            command->kind = GPU_DISPATCH;
            command->pipeline = recipe->pipelines[count];
            command->record = &dispatch->record;
            command->step = step;
            task->job.work.zeroes += dispatch->record.zeroes;
            for (int slot = 0; slot < JOB_ADDRESSES; slot++)
                command->address[slot] =
                    dispatch->record.address[slot] + bases[dispatch->bases[slot]];
        }
    }
    task->job.work.count = count;
    task->job.cost = recipe->cost;
}

/* Only a `transfer` has a source buffer; without one, that binding is the staging memory. */
static void write_copy(struct task *task) {
    struct gpu_place target = place_of(task, task->bindings[BINDING_TARGET]);
    struct gpu_place other = place_of(task, task->bindings[BINDING_SOURCE]);
    struct gpu_command *command = task->commands;
    bool reads = task->request.command == COMMAND_READ;
    command->kind = GPU_COPY;
    command->from = reads ? target : other;
    command->to = reads ? other : target;
    command->size = task->request.size;
    if (task->request.command == COMMAND_ALLOC) {
        command->kind = GPU_ZERO;
        command->size = howmany(command->size, GPU_ALIGNMENT) * GPU_ALIGNMENT;
    }
    task->job.work.count = command->size != 0;
    task->job.cost = command->size;
}

static uint64_t host_bytes(const struct task *task) {
    uint64_t bytes = task->claims[GPU_MEMORY_HOST].size;
    for (const struct use *use = task->uses; use < task->uses + task->job.use_count; use++)
        bytes += use->buffer->mapping ? use->size : 0;
    return bytes;
}

void task_write_commands(struct task *task) {
    if (task->request.command == COMMAND_RUN)
        write_dispatches(task);
    else
        write_copy(task);
    task->job.priority = (int)task->request.priority;
    task->job.cost += LEAST_COST;
    if (task->client->core->scheduler.pace->has_bus)
        task->job.cost += host_bytes(task) * HOST_COST_FACTOR;
}
