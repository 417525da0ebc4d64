/* The new buffers that a `run` makes for its outputs, under handles that the client chose.
 *
 * Such a buffer is not cleared, and so holds another job's bytes until its own job has written it.
 * Three rules keep those from being read. No other operand of the request may name it. Later
 * requests wait for a job that can still fail on the device, or whose lengths vary. And if the job
 * fails or is withdrawn, the buffer ends with it. */
#include "daemon/core/task.h"

#include <sys/param.h>

/* A queued task has pinned its new buffer, and has the use of it as an output. */
#define OWN_USES 2

static uint32_t binding_count(const struct task *task) {
    return task->request.step_count * STEP_OPERANDS;
}

static const struct operand *operand_of(const struct task *task, uint32_t binding) {
    return step_operand(&task->request.steps[binding / STEP_OPERANDS],
                        (int)(binding % STEP_OPERANDS));
}

static bool is_result(const struct task *task, uint32_t binding) {
    return task->bindings[binding].buffer && operand_of(task, binding)->is_new;
}

static bool check_place(struct task *task, uint32_t index) {
    const struct binding *binding = &task->bindings[index];
    if (binding->handle > PROTO_MAX_CHOSEN_HANDLE || binding->offset)
        return FAIL(&task->error, VKM_BAD_ARGUMENT,
                    "a new buffer takes a handle of up to 2^40, and no offset");
    for (uint32_t other = 0; other < binding_count(task); other++) {
        if (other != index && task->bindings[other].handle == binding->handle)
            return FAIL(&task->error, VKM_BAD_ARGUMENT,
                        "its buffer is new, so nothing else in the request can name that");
    }
    return !buffers_peek(&task->client->buffers, binding->handle) ||
           FAIL(&task->error, VKM_BAD_ARGUMENT,
                "its buffer is to be new, but the handle is in use");
}

static enum progress allocate(struct task *task, uint32_t index) {
    struct client *client = task->client;
    struct binding *binding = &task->bindings[index];
    struct claim *claim = &task->claims[GPU_MEMORY_DEVICE];
    claim->size = operand_of(task, index)->layout.span;
    claim->is_lasting = true;
    enum progress progress = done_if(check_place(task, index));
    if (progress == PROGRESS_DONE && !task->scratch_bytes)
        progress = quota_charge_device(task);
    if (progress == PROGRESS_DONE)
        progress = task_claim_device(task);
    if (progress != PROGRESS_DONE)
        return progress;
    quota_refund(task, task->scratch_bytes); /* The buffer counts for itself. */
    binding->buffer = buffers_add(&client->buffers, binding->handle,
                                  &client->core->memory[GPU_MEMORY_DEVICE], claim, &task->error);
    if (!binding->buffer)
        return PROGRESS_FAILED;
    buffer_pin(binding->buffer);
    task->result_bytes += claim->size;
    client->result_bytes += claim->size;
    *claim = (struct claim){0};
    return PROGRESS_DONE;
}

enum progress results_allocate(struct task *task) {
    for (uint32_t i = 0; task->recipe->has_results && i < binding_count(task); i++) {
        if (!operand_of(task, i)->is_new || task->bindings[i].buffer)
            continue;
        enum progress progress = allocate(task, i);
        if (progress == PROGRESS_FAILED)
            request_blame_operand(&task->request, i / STEP_OPERANDS, (int)(i % STEP_OPERANDS),
                                  &task->error);
        if (progress != PROGRESS_DONE)
            return progress;
    }
    return PROGRESS_DONE;
}

enum progress results_await_earlier(struct task *task) {
    const struct client *client = task->client;
    uint32_t count = MAX(binding_count(task), PLAIN_BINDINGS);
    for (uint32_t i = 0; client->unsure_results && i < count; i++) {
        const struct buffer *buffer = buffers_peek(&client->buffers, task->bindings[i].handle);
        if (buffer && buffer->is_unsure)
            return PROGRESS_WAITING;
    }
    return PROGRESS_DONE;
}

void results_queue(struct task *task) {
    for (uint32_t i = 0; task->recipe->may_fail && i < binding_count(task); i++) {
        if (is_result(task, i)) {
            task->bindings[i].buffer->is_unsure = true;
            task->client->unsure_results++;
        }
    }
}

bool results_are_in_use(const struct task *task) {
    for (uint32_t i = 0; i < binding_count(task); i++) {
        if (is_result(task, i) && task->bindings[i].buffer->uses > OWN_USES)
            return true;
    }
    return false;
}

void results_end(struct task *task) {
    struct client *client = task->client;
    client->result_bytes -= task->result_bytes;
    for (uint32_t i = 0; i < binding_count(task); i++) {
        const struct binding *binding = &task->bindings[i];
        if (!is_result(task, i))
            continue;
        client->unsure_results -= binding->buffer->is_unsure;
        binding->buffer->is_unsure = false;
        binding->buffer->size = operand_of(task, i)->layout.span;
        /* The client may have freed the handle, and chosen it again. */
        struct error unused;
        if ((task->failed || task->withdrawal) &&
            buffers_peek(&client->buffers, binding->handle) == binding->buffer)
            buffers_remove(&client->buffers, binding->handle, &unused);
        buffer_unpin(binding->buffer);
    }
}
