#include "daemon/server/commands/names.h"

#include <inttypes.h>
#include <string.h>

#include "proto/dtype.h"
#include "proto/text.h"

struct open_task {
    struct task base;
    uint64_t handle;
    struct named_buffer opened; /* A buffer that is opened by its stamp has no name or type. */
};

static bool can_publish(const struct request *request, const struct buffer *buffer,
                        struct error *error) {
    if (buffer->mapping)
        return BAD(error, "buffer %" PRIu64 " is shared, and only a resident one can be published",
                   request->buffer);
    if (buffer->reserver)
        return BAD(error, "buffer %" PRIu64 " was reserved for one job, so it cannot be published",
                   request->buffer);
    const struct layout *type = &request->naming->type;
    return type->span <= buffer->size ||
           BAD(error, "shape %s of %s needs %" PRIu64 " bytes, but the buffer's size is %" PRIu64,
               layout_shape_text(type).text, dtype_name(type->dtype), type->span, buffer->size);
}

static enum progress perform_publish(struct task *task) {
    const struct request *request = &task->request;
    struct client *client = task->client;
    struct buffer *buffer = buffers_find(&client->buffers, request->buffer, 0, 0, &task->error);
    if (!buffer || !can_publish(request, buffer, &task->error))
        return PROGRESS_FAILED;
    /* Barriers order only one client's jobs, so no other client may have the buffer until the jobs
     * that write it have ended. */
    if (buffer->writers)
        return PROGRESS_WAITING;
    struct named_buffer entry = {.buffer = buffer, .type = request->naming->type};
    memcpy(entry.name, request->naming->name, sizeof entry.name);
    memcpy(entry.logical_type, request->naming->logical_type, sizeof entry.logical_type);
    if (!buffer_stamp(buffer, &task->error) ||
        !name_table_add(&client->user->names, &entry, request->naming->replace, &task->error))
        return PROGRESS_FAILED;
    buffer->published = true;
    return PROGRESS_DONE;
}

const struct handler publish_handler = {.perform = perform_publish};

/* find_to_open() returns an entry with no buffer if it fails. */
static struct named_buffer find_to_open(const struct user *user, const struct request *request,
                                        struct error *error) {
    if (!request->naming)
        return (struct named_buffer){
            .buffer = buffer_find_stamped(&user->buffers, request->stamp, error)};
    const struct named_buffer *found = name_table_find(&user->names, request->naming->name, error);
    return found ? *found : (struct named_buffer){0};
}

static enum progress perform_open(struct task *task) {
    struct open_task *open = (struct open_task *)task;
    struct client *client = task->client;
    open->opened = find_to_open(client->user, &task->request, &task->error);
    if (!open->opened.buffer && client->server->device.resets)
        text_append(task->error.message, sizeof task->error.message,
                    "; names from before the device's reset are lost");
    open->handle = buffers_new_handle(&client->buffers);
    return done_if(open->opened.buffer && buffers_add_handle(&client->buffers, open->handle,
                                                             open->opened.buffer, &task->error));
}

static size_t count_contents(const struct named_buffer *named) {
    return named->type.dtype == VKM_NO_DTYPE ? 1 : 3;
}

static void pack_contents(msgpack_packer *packer, const struct named_buffer *named) {
    pack_key_uint(packer, "size", named->buffer->size);
    if (named->type.dtype != VKM_NO_DTYPE)
        reply_pack_type(packer, &named->type);
}

static void pack_opened(msgpack_packer *packer, const struct task *task) {
    const struct open_task *open = (const struct open_task *)task;
    const struct named_buffer *opened = &open->opened;
    bool has_logical_type = opened->logical_type[0] != '\0';
    reply_pack_ok(packer, task->request.id, 2 + has_logical_type + count_contents(opened));
    pack_key_uint(packer, "buffer", open->handle);
    pack_key_uint(packer, "stamp", opened->buffer->stamp);
    pack_contents(packer, opened);
    if (has_logical_type)
        pack_key_string(packer, "logical_type", opened->logical_type);
}

const struct handler open_handler = {
    .size = sizeof(struct open_task), .perform = perform_open, .pack_reply = pack_opened};

static enum progress perform_remove(struct task *task) {
    return done_if(
        name_table_remove(&task->client->user->names, task->request.naming->name, &task->error));
}

const struct handler remove_handler = {.perform = perform_remove};

static void pack_named(msgpack_packer *packer, const struct named_buffer *named) {
    msgpack_pack_map(packer, 1 + count_contents(named));
    pack_key_string(packer, "name", named->name);
    pack_contents(packer, named);
}

static void pack_list(msgpack_packer *packer, const struct task *task) {
    const struct name_table *names = &task->client->user->names;
    const struct naming *only = task->request.naming;
    const struct named_buffer *found =
        only ? name_table_find(names, only->name, UNREAD_ERROR) : NULL;
    reply_pack_ok(packer, task->request.id, 1);
    pack_key_array(packer, "names", only ? found != NULL : names->count);
    if (found)
        pack_named(packer, found);
    for (uint32_t i = 0; !only && i < names->count; i++)
        pack_named(packer, names->entries[i]);
}

const struct handler list_handler = {.only_asks = true, .pack_reply = pack_list};
