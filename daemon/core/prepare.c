/* Turning a checked request into a job: its buffers, pipelines, memory, data and commands. */
#include "daemon/core/task.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A GPU reaches host memory about this much slower than its own. */
#define STAGING_COST_FACTOR 32

static void use(struct task *task, struct buffer *buffer, bool writes) {
    task->uses[task->job.use_count++] = buffer_use(buffer, writes);
}

static bool bind_buffer(struct task *task, struct binding *binding, uint64_t handle,
                        uint64_t offset, uint64_t size, bool writes) {
    binding->buffer = buffers_find(&task->client->buffers, handle, offset, size, &task->error);
    binding->offset = offset;
    if (binding->buffer)
        use(task, binding->buffer, writes);
    return binding->buffer != NULL;
}

static bool bind_steps(struct task *task) {
    uint64_t *staged = &task->claims[GPU_MEMORY_HOST].size;
    for (uint32_t step = 0; step < task->request.step_count; step++) {
        for (int i = 0; i < STEP_OPERANDS; i++) {
            const struct operand *operand = step_operand(&task->request.steps[step], i);
            struct binding *binding = &task->steps[step].bindings[i];
            if (!operand->buffer) {
                binding->offset = *staged;
                *staged += howmany(operand->layout.span, GPU_ALIGNMENT) * GPU_ALIGNMENT;
            } else if (!bind_buffer(task, binding, operand->buffer, operand->offset,
                                    operand->layout.span, i >= OPERATION_MAX_INPUTS)) {
                return task_blame_operand(task, step, i);
            }
        }
    }
    return true;
}

static bool bind_request(struct task *task) {
    const struct request *request = &task->request;
    task->uses = calloc(MAX(request->step_count * STEP_OPERANDS, 1), sizeof *task->uses);
    if (!task->commands)
        task->commands = calloc(1, sizeof *task->commands);
    if (!task->uses || !task->commands)
        return FAIL(&task->error, VKM_NO_MEMORY, "no host memory for the job");
    task->job.uses = task->uses;
    task->job.work.commands = task->commands;
    if (request->command == COMMAND_RUN)
        return bind_steps(task);
    task->job.cost = request->size;
    if (request->command == COMMAND_ALLOC) {
        task->claims[GPU_MEMORY_DEVICE].size = request->size;
        return true;
    }
    task->claims[GPU_MEMORY_HOST].size = request->size;
    return bind_buffer(task, &task->target, request->buffer, request->offset, request->size,
                       request->command == COMMAND_WRITE);
}

static enum progress bind_buffers(struct task *task) {
    return bind_request(task) ? PROGRESS_DONE : PROGRESS_FAILED;
}

static enum progress claim(struct task *task, enum gpu_memory kind, bool needed) {
    if (!needed)
        return PROGRESS_DONE;
    return memory_claim(&task->client->core->memory[kind], &task->claims[kind], &task->error);
}

static enum progress claim_staging(struct task *task) {
    return claim(task, GPU_MEMORY_HOST, task->claims[GPU_MEMORY_HOST].size);
}

static enum progress claim_device(struct task *task) {
    return claim(task, GPU_MEMORY_DEVICE,
                 task->claims[GPU_MEMORY_DEVICE].size || task->request.command == COMMAND_ALLOC);
}

static void fill_staging(uv_work_t *work) {
    struct task *task = work->data;
    const struct request *request = &task->request;
    char *staging = task_staging(task);
    if (request->command == COMMAND_WRITE)
        memcpy(staging, request->data, request->size);
    for (uint32_t step = 0; step < request->step_count; step++) {
        for (int i = 0; i < STEP_OPERANDS; i++) {
            struct operand *operand = step_operand(&request->steps[step], i);
            if (operand->buffer || !operand->layout.span)
                continue;
            char *bytes = staging + task->steps[step].bindings[i].offset;
            if (i < OPERATION_MAX_INPUTS) {
                memcpy(bytes, operand->data, operand->layout.span);
                continue;
            }
            /* Kernels leave the gaps alone, and there the memory holds another job's bytes. */
            if (!operand->layout.dense)
                memset(bytes, 0, operand->layout.span);
            operand->data = bytes;
        }
    }
}

static void on_staging_filled(uv_work_t *work, int status) {
    (void)status;
    struct task *task = work->data;
    task->copying = false;
}

static enum progress start_copy(struct task *task) {
    uint64_t size = task->claims[GPU_MEMORY_HOST].size;
    if (!size || task->request.command == COMMAND_READ)
        return PROGRESS_DONE;
    task->copying = size >= TASK_LARGE_COPY;
    if (task->copying)
        uv_queue_work(task->client->core->loop, &task->work, fill_staging, on_staging_filled);
    else
        fill_staging(&task->work);
    return PROGRESS_DONE;
}

static enum progress await_copy(struct task *task) {
    return task->copying ? PROGRESS_WAITING : PROGRESS_DONE;
}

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
    struct gpu_command *command = task->commands;
    for (uint32_t step = 0; step < task->request.step_count; step++) {
        const struct planned_step *planned = &task->steps[step];
        uint64_t bases[BASE_COUNT] = {[BASE_SCRATCH] =
                                          address_of(task->claims[GPU_MEMORY_DEVICE].region.place)};
        for (int i = 0; i < STEP_OPERANDS; i++)
            bases[BASE_INPUT + i] = address_of(place_of(task, planned->bindings[i]));
        for (uint32_t i = 0; i < planned->plan.count; i++, command++) {
            const struct dispatch *dispatch = &planned->plan.dispatches[i];
            command->kind = GPU_DISPATCH;
            command->record = dispatch->record;
            command->record.step = step;
            for (int address = 0; address < JOB_ADDRESSES; address++)
                command->record.address[address] += bases[dispatch->bases[address]];
        }
    }
}

static bool add_buffer(struct task *task) {
    struct core *core = task->client->core;
    task->request.buffer = ++core->last_handle;
    task->target.buffer =
        buffers_add(&task->client->buffers, task->request.buffer, &core->memory[GPU_MEMORY_DEVICE],
                    &task->claims[GPU_MEMORY_DEVICE], &task->error);
    if (task->target.buffer)
        use(task, task->target.buffer, true);
    return task->target.buffer != NULL;
}

static void write_transfer(struct task *task) {
    struct gpu_place buffer = place_of(task, task->target);
    struct gpu_place staging = place_of(task, (struct binding){0});
    struct gpu_command *command = task->commands;
    bool reads = task->request.command == COMMAND_READ;
    command->kind = GPU_COPY;
    command->from = reads ? buffer : staging;
    command->to = reads ? staging : buffer;
    command->size = task->request.size;
    if (task->request.command == COMMAND_ALLOC) {
        command->kind = GPU_ZERO;
        command->size = howmany(command->size, GPU_ALIGNMENT) * GPU_ALIGNMENT;
    }
    task->job.work.count = command->size != 0;
}

static enum progress write_commands(struct task *task) {
    if (task->request.command == COMMAND_ALLOC && !add_buffer(task))
        return PROGRESS_FAILED;
    if (task->request.command == COMMAND_RUN)
        write_dispatches(task);
    else
        write_transfer(task);
    if (gpu_info(task->client->core->gpu)->traits.device_class != GPU_CLASS_CPU)
        task->job.cost += task->claims[GPU_MEMORY_HOST].size * STAGING_COST_FACTOR;
    return PROGRESS_DONE;
}

enum progress task_prepare(struct task *task) {
    /* Device memory is the last thing that a job waits for. Whoever holds some is thus sure to give
     * it back, and waiting for it cannot deadlock. */
    static enum progress (*const stages[])(struct task *) = {
        bind_buffers, task_find_pipelines, claim_staging,  claim_device,
        start_copy,   await_copy,          write_commands,
    };
    for (; task->stage < sizeof stages / sizeof *stages; task->stage++) {
        enum progress progress = stages[task->stage](task);
        if (progress != PROGRESS_DONE)
            return progress;
    }
    return PROGRESS_DONE;
}
