#include "daemon/server/commands/results.h"

/* A queued task has pinned its result, and has an access to it as an output. */
#define OWN_PINS 2

static const struct operand *operand_of(const struct job_task *task, uint32_t index) {
    return request_operand(&task->base.request, index);
}

/* result_at() returns the operand's buffer if the job has made that, and otherwise NULL. */
static struct buffer *result_at(const struct job_task *task, uint32_t index) {
    return operand_of(task, index)->is_new ? task->locations[index].buffer : NULL;
}

static bool check_location(struct job_task *task, uint32_t index) {
    const struct location *location = &task->locations[index];
    struct error *error = &task->base.error;
    if (location->handle > PROTO_MAX_CHOSEN_HANDLE || location->offset)
        return BAD(error, "a new buffer takes a handle of up to 2^40, and no offset");
    for (uint32_t other = 0; other < task->operand_count; other++) {
        if (other != index && task->locations[other].handle == location->handle)
            return BAD(error, "its buffer is new, so nothing else in the request can name that");
    }
    return !buffers_peek(&task->base.client->buffers, location->handle) ||
           BAD(error, "its buffer is to be new, but the handle is in use");
}

static enum progress allocate(struct job_task *task, uint32_t index) {
    struct location *location = &task->locations[index];
    struct claim *claim = &task->device_memory;
    claim->size = operand_of(task, index)->layout.span;
    claim->is_ordinary_buffer = true;
    enum progress progress =
        check_location(task, index) ? job_get_device_memory(task) : PROGRESS_FAILED;
    if (progress != PROGRESS_DONE)
        return progress;
    location->buffer = job_add_buffer(task, location->handle, claim);
    if (!location->buffer)
        return PROGRESS_FAILED;
    buffer_pin(location->buffer);
    task->result_bytes += claim->size;
    task->base.client->result_bytes += claim->size;
    *claim = (struct claim){0};
    return PROGRESS_DONE;
}

enum progress results_allocate(struct job_task *task) {
    for (uint32_t i = 0; i < task->operand_count; i++) {
        if (!operand_of(task, i)->is_new || task->locations[i].buffer)
            continue;
        enum progress progress = allocate(task, i);
        if (progress == PROGRESS_FAILED)
            request_blame_operand(&task->base.request, i / STEP_OPERANDS, (int)(i % STEP_OPERANDS),
                                  &task->base.error);
        if (progress != PROGRESS_DONE)
            return progress;
    }
    return PROGRESS_DONE;
}

enum progress results_await_earlier(struct job_task *task) {
    const struct client *client = task->base.client;
    for (uint32_t i = 0; client->unwritten_results && i < task->operand_count; i++) {
        const struct buffer *buffer = buffers_peek(&client->buffers, task->locations[i].handle);
        if (buffer && buffer->is_unwritten)
            return PROGRESS_WAITING;
    }
    return PROGRESS_DONE;
}

void results_withhold(struct job_task *task) {
    for (uint32_t i = 0; i < task->operand_count; i++) {
        struct buffer *result = result_at(task, i);
        if (result && !result->is_unwritten) {
            result->is_unwritten = true;
            task->base.client->unwritten_results++;
        }
    }
}

void results_queue(struct job_task *task) {
    if (task->base.program->may_fail)
        results_withhold(task);
}

bool results_are_in_use(const struct job_task *task) {
    for (uint32_t i = 0; i < task->operand_count; i++) {
        const struct buffer *result = result_at(task, i);
        if (result && result->pins > OWN_PINS)
            return true;
    }
    return false;
}

void results_release(struct job_task *task) {
    struct client *client = task->base.client;
    client->result_bytes -= task->result_bytes;
    for (uint32_t i = 0; i < task->operand_count; i++) {
        struct buffer *result = result_at(task, i);
        if (!result)
            continue;
        client->unwritten_results -= result->is_unwritten;
        result->is_unwritten = false;
        result->size = operand_of(task, i)->layout.span;
        /* The client may have freed the handle, and chosen it again for another buffer. */
        uint64_t handle = task->locations[i].handle;
        if (task->base.failed && buffers_peek(&client->buffers, handle) == result)
            buffers_remove(&client->buffers, handle, UNREAD_ERROR);
        buffer_unpin(result);
    }
}
