/* The calls on named buffers, which all of a user's clients share. */
#include <string.h>

#include "client/lib/binding.h"
#include "client/lib/buffer.h"
#include "client/lib/connection/handle.h"
#include "client/lib/encoding/steps.h"
#include "proto/dtype.h"

static vkm_tensor dense_in(vkm_buffer *buffer, const struct layout *layout) {
    vkm_tensor tensor = {.dtype = layout->dtype, .ndim = layout->ndim, .buffer = buffer};
    memcpy(tensor.shape, layout->shape, layout->ndim * sizeof *layout->shape);
    return tensor;
}

/* Waits for a request whose status is all that matters, and frees its exchange. */
static vkm_status finish(struct exchange *exchange, struct error *error) {
    bool succeeded = exchange_succeeded(exchange, error);
    exchange_free(exchange);
    return to_status(succeeded, error);
}

/* True if the tensor was opened by name, and its new name must keep the old one's logical type. */
static bool keeps_logical_type(const vkm_tensor *tensor, const vkm_arg *args) {
    const vkm_buffer *buffer = tensor->buffer;
    return buffer && buffer->logical_type[0] && tensor->dtype == buffer->named_dtype &&
           !vkm_arg_find(args, "logical_type");
}

/* Gives a name to `buffer`, which is the tensor's own or holds a copy of the tensor. */
static vkm_status publish(const vkm_buffer *buffer, const char *name, const vkm_tensor *tensor,
                          const vkm_arg *args) {
    bool has_logical_type = keeps_logical_type(tensor, args);
    struct message message;
    message_begin(&message, "publish", 4 + has_logical_type + args_count(args).options);
    message.checks_token = true;
    pack_key_uint(&message.packer, "buffer", buffer->handle);
    pack_key_string(&message.packer, "name", name);
    pack_key_string(&message.packer, "dtype", dtype_name(tensor->dtype));
    pack_key_uints(&message.packer, "shape", tensor->shape, tensor->ndim);
    if (has_logical_type)
        pack_key_string(&message.packer, "logical_type", tensor->buffer->logical_type);
    args_pack_options(&message.packer, args);
    struct error error;
    return finish(exchange_start(buffer->client->connection, &message, &error), &error);
}

static vkm_status fill(vkm_buffer *buffer, const vkm_tensor *tensor, const struct layout *layout) {
    if (tensor->buffer) {
        vkm_tensor copy = dense_in(buffer, layout);
        return vkm_copy(buffer->client, tensor, &copy, NULL);
    }
    const struct host_array array = {tensor->data, *layout};
    struct error error;
    return to_status(
        transfer_array(buffer->client->staging, TRANSFER_UPLOAD, buffer->handle, 0, &array, &error),
        &error);
}

/* Sends a command whose only key is a name. */
static struct exchange *start_with_name(vkm_client *client, const char *command, const char *name,
                                        struct error *error) {
    if (!client_usable(client, error) || !require(name, "name", error))
        return NULL;
    struct message message;
    message_begin(&message, command, 1);
    message.checks_token = true;
    pack_key_string(&message.packer, "name", name);
    return exchange_start(client->connection, &message, error);
}

/* Checks that the name is available, to avoid an upload that the daemon would refuse. */
static vkm_status check_name(vkm_client *client, const char *name, const vkm_arg *args) {
    struct error error;
    struct exchange *exchange = start_with_name(client, "list", name, &error);
    const msgpack_object *reply = exchange_reply(exchange, &error);
    const msgpack_object *found = unpack_find_typed(reply, "names", MSGPACK_OBJECT_ARRAY);
    const vkm_arg *replace = vkm_arg_find(args, "replace");
    bool is_taken = found && found->via.array.size && !(replace && replace->value.u);
    bool is_free = reply && (!is_taken || error_name_exists(&error, name));
    exchange_free(exchange);
    return to_status(is_free, &error);
}

static vkm_status publish_copy(vkm_client *client, const char *name, const vkm_tensor *tensor,
                               const struct layout *layout, const vkm_arg *args) {
    vkm_buffer *copy = NULL;
    vkm_status status =
        vkm_buffer_alloc(client, layout->elements * dtype_size(layout->dtype), &copy);
    if (status == VKM_OK)
        status = fill(copy, tensor, layout);
    if (status == VKM_OK)
        status = publish(copy, name, tensor, args);
    vkm_buffer_free(copy);
    return status;
}

vkm_status vkm_publish(vkm_client *client, const char *name, const vkm_tensor *tensor,
                       const vkm_arg *args) {
    static const char *const own_keys[] = {"buffer", "name", "dtype", "shape", NULL};
    struct error error;
    struct layout layout;
    if (!client_usable(client, &error) || !require(name, "name", &error) ||
        !require(tensor, "tensor", &error) || !args_check_options(args, own_keys, &error) ||
        !tensor_read_layout(tensor, &layout, &error) ||
        !tensor_check_memory(tensor, &layout, client, &error))
        return to_status(false, &error);
    if (tensor->buffer && !vkm_buffer_data(tensor->buffer) && tensor->offset == 0 && layout.dense)
        return publish(tensor->buffer, name, tensor, args);
    vkm_status status = check_name(client, name, args);
    return status == VKM_OK ? publish_copy(client, name, tensor, &layout, args) : status;
}

static bool read_opened(const msgpack_object *reply, vkm_buffer *buffer, struct layout *layout,
                        struct error *error) {
    if (!handle_read(reply, &buffer->handle, error))
        return false;
    if (!unpack_find_uint(reply, "size", &buffer->size))
        return FAIL(error, VKM_BAD_MESSAGE, "the daemon's reply has no size");
    *layout = host_bytes(NULL, buffer->size).layout;
    return !unpack_find(reply, "dtype") || steps_read_layout(reply, layout) ||
           FAIL(error, VKM_UNSUPPORTED,
                "the buffer has a type or shape that this library does not know");
}

static void read_logical_type(const msgpack_object *reply, vkm_buffer *buffer) {
    const msgpack_object *type = unpack_find_typed(reply, "logical_type", MSGPACK_OBJECT_STR);
    if (type && type->via.str.size < sizeof buffer->logical_type)
        memcpy(buffer->logical_type, type->via.str.ptr, type->via.str.size);
}

/* Waits for an `open` that is to fill `buffer`, and frees its exchange. A failure frees the buffer.
 */
static vkm_status finish_open(struct exchange *exchange, vkm_buffer *buffer, vkm_tensor *tensor,
                              uint64_t *stamp, struct error *error) {
    const msgpack_object *reply = exchange_reply(exchange, error);
    struct layout layout;
    bool opened = exchange && read_opened(reply, buffer, &layout, error);
    if (opened) {
        *tensor = dense_in(buffer, &layout);
        buffer->named_dtype = layout.dtype;
        read_logical_type(reply, buffer);
        *stamp = 0;
        unpack_find_uint(reply, "stamp", stamp);
    }
    exchange_free(exchange);
    if (!opened)
        vkm_buffer_free(buffer);
    return to_status(opened, error);
}

vkm_status binding_open_named(vkm_client *client, const char *name, vkm_tensor *tensor,
                              uint64_t *stamp) {
    struct error error;
    if (!require(tensor, "tensor", &error))
        return to_status(false, &error);
    *tensor = (vkm_tensor){0};
    vkm_buffer *buffer = buffer_create(client, 0, &error);
    struct exchange *exchange = buffer ? start_with_name(client, "open", name, &error) : NULL;
    return finish_open(exchange, buffer, tensor, stamp, &error);
}

vkm_status vkm_open_named(vkm_client *client, const char *name, vkm_tensor *tensor) {
    return binding_open_named(client, name, tensor, &(uint64_t){0});
}

vkm_status binding_open_stamped(vkm_client *client, uint64_t stamp, vkm_buffer **buffer) {
    struct error error;
    vkm_buffer *created = buffer_create(client, 0, &error);
    struct exchange *exchange = NULL;
    if (created) {
        struct message message;
        message_begin(&message, "open", 1);
        pack_key_uint(&message.packer, "stamp", stamp);
        exchange = exchange_start(client->connection, &message, &error);
    }
    vkm_tensor tensor = {0};
    vkm_status status = finish_open(exchange, created, &tensor, &(uint64_t){0}, &error);
    *buffer = tensor.buffer;
    return status;
}

vkm_status vkm_remove_named(vkm_client *client, const char *name) {
    struct error error;
    return finish(start_with_name(client, "remove", name, &error), &error);
}

vkm_status binding_lock(vkm_client *client, const char *name) {
    struct error error;
    return finish(start_with_name(client, "lock", name, &error), &error);
}

/* This ignores the thread's cancel token, since an interrupted call must release its lock too. If
 * the request cannot be sent, the connection's end releases the lock. */
void binding_unlock(vkm_client *client, const char *name) {
    if (client_is_inherited(client))
        return;
    struct message message;
    message_begin(&message, "unlock", 1);
    pack_key_string(&message.packer, "name", name);
    struct error unused;
    exchange_free(exchange_start(client->connection, &message, &unused));
}
