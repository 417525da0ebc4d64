/* Checking and planning a request as it arrives. */
#include "daemon/core/task.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/ops/ops.h"
#include "proto/dtype.h"

bool task_blame_operand(struct task *task, uint32_t step, int operand) {
    const struct operation *operation = task->request.steps[step].operation;
    if (operand < OPERATION_MAX_INPUTS)
        error_prefix(&task->error, "input %s", operation->inputs[operand].name);
    else
        error_prefix(&task->error, "output %s",
                     operation->outputs[operand - OPERATION_MAX_INPUTS].name);
    return request_blame_step(&task->request, step, &task->error);
}

static bool check_data(const struct operand *operand, struct error *error) {
    const struct layout *layout = &operand->layout;
    if (!operand->given || operand->buffer || operand->data_size == layout->span ||
        (layout->has_strides && operand->data_size > layout->span))
        return true;
    return FAIL(error, VKM_BAD_ARGUMENT,
                "data has %" PRIu64 " bytes, but shape %s of %s needs %s%" PRIu64,
                operand->data_size, layout_shape_text(layout).text, dtype_name(layout->dtype),
                layout->has_strides ? "with its strides at least " : "", layout->span);
}

static bool check_steps(struct task *task, uint64_t *reply_bytes) {
    const struct request *request = &task->request;
    for (uint32_t index = 0; index < request->step_count; index++) {
        struct step *step = &request->steps[index];
        if (!ops_check(step, &task->client->core->settings.tuning, &task->error))
            return request_blame_step(request, index, &task->error);
        for (int i = 0; i < STEP_OPERANDS && request->command == COMMAND_RUN; i++) {
            const struct operand *operand = step_operand(step, i);
            bool input = i < OPERATION_MAX_INPUTS;
            if (input && !check_data(operand, &task->error))
                return task_blame_operand(task, index, i);
            if (!input && !operand->buffer)
                *reply_bytes += operand->layout.span;
        }
    }
    return true;
}

static uint64_t measure_reply(const struct request *request) {
    struct reply_writer writer;
    msgpack_packer *packer = reply_writer_start(&writer, NULL);
    if (request->command == COMMAND_READ)
        reply_pack_data(packer, request, NULL);
    else
        reply_pack_steps(packer, request,
                         &(struct reply_stats){UINT64_MAX, UINT64_MAX, UINT64_MAX});
    return writer.size;
}

bool task_check(struct task *task, uint64_t *reply_bytes) {
    const struct request *request = &task->request;
    uint64_t bytes = request->command == COMMAND_READ ? request->size : 0;
    if (!check_steps(task, &bytes))
        return false;
    /* Only data can fill a message: the rest of the longest reply is a few KiB. */
    if (bytes > PROTO_MAX_MESSAGE_BYTES ||
        (bytes > PROTO_MAX_MESSAGE_BYTES / 2 && measure_reply(request) > PROTO_MAX_MESSAGE_BYTES))
        return FAIL(&task->error, VKM_TOO_LARGE,
                    "a reply with %" PRIu64 " bytes of data is past the limit, message_bytes, of "
                    "%" PRIu64 "; read it from a buffer in pieces",
                    bytes, PROTO_MAX_MESSAGE_BYTES);
    *reply_bytes = bytes;
    return true;
}

enum progress task_find_pipelines(struct task *task) {
    enum progress all = PROGRESS_DONE;
    struct gpu_command *command = task->commands;
    for (uint32_t step = 0; step < task->request.step_count; step++) {
        const struct plan *plan = &task->steps[step].plan;
        for (uint32_t i = 0; i < plan->count; i++, command++) {
            if (command->pipeline)
                continue;
            enum progress one =
                pipelines_get(task->client->core->pipelines, &plan->dispatches[i].kernel,
                              &command->pipeline, &task->error);
            if (one == PROGRESS_FAILED)
                return one;
            if (one == PROGRESS_WAITING)
                all = one;
        }
    }
    return all;
}

bool task_plan(struct task *task) {
    const struct request *request = &task->request;
    struct job *job = &task->job;
    task->steps = calloc(request->step_count, sizeof *task->steps);
    if (!task->steps)
        return FAIL(&task->error, VKM_NO_MEMORY, "no host memory for the plan");
    /* Steps run one after another, so they share their scratch. */
    uint64_t *scratch = &task->claims[GPU_MEMORY_DEVICE].size;
    for (uint32_t step = 0; step < request->step_count; step++) {
        struct plan plan;
        if (!ops_plan(&request->steps[step], &task->client->core->settings.tuning, &plan,
                      &task->error))
            return request_blame_step(request, step, &task->error);
        task->steps[step].plan = plan;
        job->work.count += plan.count;
        job->cost += plan.cost;
        *scratch = MAX(*scratch, plan.scratch_size);
    }
    if (job->work.count > GPU_BATCH_COMMANDS)
        return FAIL(&task->error, VKM_TOO_LARGE,
                    "the steps take %" PRIu32 " kernels; the limit is %d", job->work.count,
                    GPU_BATCH_COMMANDS);
    task->commands = calloc(MAX(job->work.count, 1), sizeof *task->commands);
    if (!task->commands)
        return FAIL(&task->error, VKM_NO_MEMORY, "no host memory for the plan");
    return task_find_pipelines(task) != PROGRESS_FAILED;
}
