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

static uint64_t claimed_address(const struct claim *claim) {
    return address_of(claim->region.place);
}

/* Returns how many of the step's bytes are in host memory. */
static uint64_t find_bases(const struct task *task, uint32_t index, uint64_t bases[BASE_COUNT]) {
    struct step *step = &task->request.steps[index];
    const struct planned *planned = &task->recipe->steps[index];
    const struct binding *bindings = &task->bindings[index * STEP_OPERANDS];
    uint64_t scratch = claimed_address(&task->claims[GPU_MEMORY_DEVICE]), in_host = 0;
    bool is_private = true;
    for (int i = 0; i < STEP_OPERANDS; i++) {
        const struct operand *operand = step_operand(step, i);
        if (operand->linked) {
            bases[BASE_INPUT + i] =
                scratch + recipe_source(task->recipe, operand)->offset + operand->offset;
        } else if (operand->given && !operand->unlisted) {
            bases[BASE_INPUT + i] = address_of(place_of(task, bindings[i]));
            bool resident = bindings[i].buffer && !bindings[i].buffer->mapping;
            in_host += resident ? 0 : operand->layout.span;
            is_private &= resident || i != 0;
        }
    }
    for (int i = 0; i < OPERATION_MAX_OUTPUTS; i++)
        bases[BASE_KEPT + i] = scratch + planned->kept[i].offset;
    bases[BASE_SCRATCH] = outgrew_its_scratch(planned) ? claimed_address(&task->sequel->extra)
                                                       : scratch + planned->scratch.offset;
    bases[BASE_SNAPSHOT] =
        is_private ? bases[BASE_INPUT] : bases[BASE_SCRATCH] + planned->plan.snapshot_offset;
    bases[BASE_LENGTH] =
        claimed_address(&task->claims[GPU_MEMORY_HOST]) + task_length_offset(index);
    return in_host;
}

void task_take_pipelines(struct task *task) {
    const struct phase *phase = &task->recipe->phase;
    for (uint32_t step = phase->first; step < phase->end; step++) {
        const struct plan *plan = &task->recipe->steps[step].plan;
        for (uint32_t i = 0; i < plan->count; i++, task->pipeline_count++)
            kernel_entry_begin_use(phase->kernels[task->pipeline_count], plan_dispatch_cost(plan),
                                   &task->commands[task->pipeline_count]);
    }
}

void task_release_pipelines(struct task *task) {
    while (task->pipeline_count)
        kernel_entry_end_use(task->recipe->phase.kernels[--task->pipeline_count],
                             task->client->core->scheduler.retired);
}

/* Like write_copy(), it returns the bytes that the job moves in host memory. */
static uint64_t write_dispatches(struct task *task) {
    const struct phase *phase = &task->recipe->phase;
    uint64_t in_host = 0;
    uint32_t count = 0;
    task->job.work.zeroes = 0;
    for (uint32_t step = phase->first; step < phase->end; step++) {
        const struct plan *plan = &task->recipe->steps[step].plan;
        uint64_t bases[BASE_COUNT] = {0};
        in_host += find_bases(task, step, bases);
        for (uint32_t i = 0; i < plan->count; i++, count++) {
            const struct dispatch *dispatch = &plan->dispatches[i];
            struct gpu_command *command = &task->commands[count];
            command->kind = GPU_DISPATCH;
            command->args = &dispatch->args;
            command->step = step;
            task->job.work.zeroes += dispatch->args.zeroes;
            for (int slot = 0; slot < ARG_ADDRESSES; slot++)
                command->address[slot] =
                    dispatch->args.address[slot] + bases[dispatch->bases[slot]];
        }
    }
    task->job.work.count = count;
    task->job.cost = phase->cost;
    return in_host;
}

/* Only a `transfer` has a source buffer; without one, that binding is the staging memory. */
static uint64_t write_copy(struct task *task) {
    struct gpu_place target = place_of(task, task->bindings[BINDING_TARGET]);
    struct gpu_place other = place_of(task, task->bindings[BINDING_SOURCE]);
    struct gpu_command *command = task->commands;
    bool reads = task->request.command == COMMAND_READ;
    command->kind = GPU_COPY;
    command->from = reads ? target : other;
    command->to = reads ? other : target;
    command->size = task->request.size;
    task->job.work.count = command->size != 0;
    task->job.cost = command->size;
    uint64_t bytes = task->claims[GPU_MEMORY_HOST].size;
    for (const struct use *use = task->uses; use < task->uses + task->job.use_count; use++)
        bytes += use->buffer->mapping ? use->size : 0;
    return bytes;
}

/* The task uses just its new buffers. */
static void write_zeroing(struct task *task) {
    for (const struct use *use = task->uses; use < task->uses + task->job.use_count; use++) {
        uint64_t size = roundup(use->size, GPU_ALIGNMENT);
        if (size)
            task->commands[task->job.work.count++] = (struct gpu_command){
                .kind = GPU_ZERO, .to = use->buffer->region.place, .size = size};
        task->job.cost += size;
    }
}

void task_write_commands(struct task *task) {
    uint64_t in_host = 0;
    if (task->new_buffers)
        write_zeroing(task);
    else
        in_host = task->request.command == COMMAND_RUN ? write_dispatches(task) : write_copy(task);
    task->job.priority = (int)task->request.priority;
    task->job.cost += LEAST_COST;
    if (task->client->core->scheduler.pace->has_bus)
        task->job.cost += in_host * HOST_COST_FACTOR;
}
