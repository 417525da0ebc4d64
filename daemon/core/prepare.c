/* Turning a checked request into a job: its buffers, pipelines, memory and data. */
#include "daemon/core/task.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#define AMPLE_IN_FLIGHT_BYTES (UINT64_C(256) << 20)

/* The buffer is known to have the range. */
static struct use *use(struct task *task, const struct binding *binding, uint64_t size,
                       bool writes) {
    struct use *added = &task->uses[task->job.use_count++];
    *added = buffer_use(binding->buffer, binding->offset, size, writes);
    if (mapping_has_twin(binding->buffer->mapping))
        task->twin_bytes += size;
    return added;
}

static struct use *bind_buffer(struct task *task, struct binding *binding, uint64_t size,
                               bool writes) {
    struct buffer *buffer =
        buffers_find(&task->client->buffers, binding->handle, binding->offset, size, &task->error);
    if (!buffer)
        return NULL;
    binding->buffer = buffer;
    if (writes && buffer->published) {
        error_set(&task->error, VKM_DENIED, "buffer %" PRIu64 " was published, so it is read-only",
                  binding->handle);
        return NULL;
    }
    return use(task, binding, size, writes);
}

static bool bind_steps(struct task *task) {
    uint64_t *staged = &task->claims[GPU_MEMORY_HOST].size;
    struct binding *binding = task->bindings;
    task->claims[GPU_MEMORY_DEVICE].size = task->recipe->scratch_size;
    if (task->recipe->varies)
        *staged = roundup(task_length_offset(task->request.step_count), GPU_ALIGNMENT);
    for (uint32_t step = 0; step < task->request.step_count; step++) {
        for (int i = 0; i < STEP_OPERANDS; i++, binding++) {
            const struct operand *operand = step_operand(&task->request.steps[step], i);
            const struct layout *layout = &operand->layout;
            if (operand_is_inline(operand)) {
                binding->offset = *staged;
                *staged += howmany(layout->span, GPU_ALIGNMENT) * GPU_ALIGNMENT;
            }
            if (!binding->handle)
                continue;
            struct use *bound = bind_buffer(task, binding, layout->span, i >= OPERATION_MAX_INPUTS);
            if (!bound)
                return request_blame_operand(&task->request, step, i, &task->error);
            bound->replaces = bound->writes && layout->dense && !operand->room_axes;
        }
    }
    return true;
}

static bool bind_transfer(struct task *task) {
    uint64_t size = task->request.size;
    const struct use *from = bind_buffer(task, &task->bindings[BINDING_SOURCE], size, false);
    const struct use *to =
        from ? bind_buffer(task, &task->bindings[BINDING_TARGET], size, true) : NULL;
    if (!to) {
        error_prefix(&task->error, "%s", from ? "to" : "from");
        return false;
    }
    return !uses_conflict(from, to) ||
           FAIL(&task->error, VKM_BAD_ARGUMENT, "the ranges of from and to overlap");
}

static bool bind_request(struct task *task) {
    const struct request *request = &task->request;
    switch (request->command) {
    case COMMAND_RUN:
        return bind_steps(task);
    case COMMAND_TRANSFER:
        return bind_transfer(task);
    case COMMAND_ALLOC:
        task->claims[GPU_MEMORY_DEVICE].size = request->size;
        task->claims[GPU_MEMORY_DEVICE].is_lasting = true;
        return true;
    default:
        task->claims[GPU_MEMORY_HOST].size = request->size;
        return bind_buffer(task, &task->bindings[BINDING_TARGET], request->size,
                           request->command == COMMAND_WRITE) != NULL;
    }
}

static enum progress bind_buffers(struct task *task) {
    return done_if(bind_request(task));
}

static enum progress find_pipelines(struct task *task) {
    enum progress progress =
        recipe_prepare_kernels(task->recipe, task->client->core->pipelines, &task->error);
    if (progress == PROGRESS_DONE)
        task_take_pipelines(task);
    return progress;
}

static enum progress await_twins(struct task *task) {
    return !task->twin_bytes || task_twins_are_free(task) ? PROGRESS_DONE : PROGRESS_WAITING;
}

static enum progress claim(struct task *task, enum gpu_memory kind, bool needed) {
    if (!needed)
        return PROGRESS_DONE;
    return memory_claim(&task->client->core->memory[kind], &task->claims[kind], &task->error);
}

static enum progress claim_staging(struct task *task) {
    return claim(task, GPU_MEMORY_HOST, task->claims[GPU_MEMORY_HOST].size);
}

/* A client that queues large jobs faster than they run would otherwise have the driver allocate for
 * each. Two in flight keep the device busy, and their memory then serves the next. */
static bool has_enough_in_flight(const struct task *task, uint64_t size) {
    const struct client *client = task->client;
    uint64_t earlier =
        client->scratch_bytes - task->scratch_bytes + client->result_bytes - task->result_bytes;
    return earlier >= MAX(2 * size, AMPLE_IN_FLIGHT_BYTES);
}

enum progress task_claim_device(struct task *task) {
    struct claim *wanted = &task->claims[GPU_MEMORY_DEVICE];
    wanted->blocks_temporaries = task->client->buffers.temporary_bytes != 0;
    wanted->only_reuses =
        task->request.command == COMMAND_RUN && has_enough_in_flight(task, wanted->size);
    return claim(task, GPU_MEMORY_DEVICE, wanted->size || wanted->is_lasting);
}

static enum progress claim_device(struct task *task) {
    enum progress progress = task_claim_device(task);
    if (progress == PROGRESS_FAILED && task->recipe->varies)
        error_prefix(&task->error, "scratch for the most that compact or runs could give");
    return progress;
}

static void fill_staging(struct task *task) {
    const struct request *request = &task->request;
    const struct binding *binding = task->bindings;
    char *staging = task_staging(task);
    if (request->command == COMMAND_WRITE)
        memcpy(staging, request->data, request->size);
    if (task->recipe->varies)
        memset(staging, 0, task_length_offset(request->step_count));
    for (uint32_t step = 0; step < request->step_count; step++) {
        for (int i = 0; i < STEP_OPERANDS; i++, binding++) {
            struct operand *operand = step_operand(&request->steps[step], i);
            if (!operand_is_inline(operand) || !operand->layout.span)
                continue;
            char *bytes = staging + binding->offset;
            if (i < OPERATION_MAX_INPUTS) {
                memcpy(bytes, operand->data, operand->layout.span);
                continue;
            }
            /* Kernels leave the gaps alone, and there the memory holds another job's bytes.
             * Strides that leave none in the room may leave some in a shorter result. */
            if (!operand->layout.dense || (operand->room_axes && operand->layout.has_strides))
                memset(bytes, 0, operand->layout.span);
            operand->data = bytes;
        }
    }
}

static void copy_in(uv_work_t *work) {
    if (task_staging(work->data))
        fill_staging(work->data);
    task_fill_twins(work->data);
}

static enum progress start_copy(struct task *task) {
    uint64_t size = task->twin_bytes;
    if (task->request.command != COMMAND_READ)
        size += task->claims[GPU_MEMORY_HOST].size;
    if (size)
        task_work(task, size, copy_in);
    return PROGRESS_DONE;
}

static enum progress await_copy(struct task *task) {
    return task->in_thread ? PROGRESS_WAITING : PROGRESS_DONE;
}

static enum progress write_commands(struct task *task) {
    if (task->request.command == COMMAND_ALLOC &&
        !reserve_add_buffer(task, &task->claims[GPU_MEMORY_DEVICE]))
        return PROGRESS_FAILED;
    if (task->recipe->has_results && task->state != TASK_BEGUN)
        results_queue(task);
    task_write_commands(task);
    return PROGRESS_DONE;
}

enum progress task_prepare(struct task *task) {
    typedef enum progress (*const stage)(struct task *);
    /* Staging memory is the last thing that a job waits for, but for the driver. Whoever holds some
     * is thus sure to give it back, so a client can always fill and empty the temporary buffers
     * that other jobs wait for. */
    static stage first_phase[] = {
        results_await_earlier,
        results_allocate,
        bind_buffers,
        find_pipelines,
        await_twins,
        quota_charge_device,
        claim_device,
        quota_charge_staging,
        claim_staging,
        start_copy,
        await_copy,
        write_commands,
        NULL,
    };
    static stage later_phase[] = {task_plan_phase, find_pipelines, task_claim_extra, write_commands,
                                  NULL};
    static stage reserving[] = {reserve_begin, quota_charge_device, reserve_take_turn,
                                reserve_claim, reserve_add_buffers, write_commands,
                                NULL};
    stage *stages = task->state == TASK_BEGUN                  ? later_phase
                    : task->request.command == COMMAND_RESERVE ? reserving
                                                               : first_phase;
    for (; stages[task->stage]; task->stage++) {
        enum progress progress = stages[task->stage](task);
        if (progress != PROGRESS_DONE)
            return progress;
    }
    return PROGRESS_DONE;
}
