/* The requests that name a buffer, open one by its name, and remove the name. */
#include "daemon/core/task.h"

#include <inttypes.h>
#include <string.h>

#include "proto/dtype.h"

static bool can_publish(const struct request *request, const struct buffer *buffer,
                        struct error *error) {
    if (buffer->mapping)
        return FAIL(error, VKM_BAD_ARGUMENT,
                    "buffer %" PRIu64 " is shared, and only a resident one can be published",
                    request->buffer);
    if (buffer->reserver)
        return FAIL(error, VKM_BAD_ARGUMENT,
                    "buffer %" PRIu64 " was reserved for one job, so it cannot be published",
                    request->buffer);
    const struct layout *type = &request->naming->type;
    return type->span <= buffer->size ||
           FAIL(error, VKM_BAD_ARGUMENT,
                "shape %s of %s needs %" PRIu64 " bytes, but the buffer's size is %" PRIu64,
                layout_shape_text(type).text, dtype_name(type->dtype), type->span, buffer->size);
}

enum progress task_publish(struct task *task) {
    const struct request *request = &task->request;
    struct client *client = task->client;
    struct buffer *buffer = buffers_find(&client->buffers, request->buffer, 0, 0, &task->error);
    if (!buffer || !can_publish(request, buffer, &task->error))
        return PROGRESS_FAILED;
    /* Barriers order only one client's jobs, so no other may have it until these have ended. */
    if (buffer->writers)
        return PROGRESS_WAITING;
    struct named entry = {.buffer = buffer, .type = request->naming->type};
    memcpy(entry.name, request->naming->name, sizeof entry.name);
    if (!catalog_add(&client->user->catalog, &entry, request->naming->replace, &task->error))
        return PROGRESS_FAILED;
    buffer->published = true;
    return PROGRESS_DONE;
}

bool task_open(struct task *task) {
    struct client *client = task->client;
    task->opened = catalog_find(&client->user->catalog, task->request.naming->name, &task->error);
    if (!task->opened && client->core->recovery.resets) {
        const struct error cause = task->error;
        error_set(&task->error, cause.status, "%s; names from before the device's reset are lost",
                  cause.message);
    }
    task->request.buffer = ++client->core->last_handle;
    return task->opened && buffers_add_handle(&client->buffers, task->request.buffer,
                                              task->opened->buffer, &task->error);
}
