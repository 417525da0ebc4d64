/* Buffers that a user's clients share by name. */
#include <string.h>

#include "client/lib/buffer.h"
#include "client/lib/steps.h"
#include "client/lib/tensor.h"
#include "client/lib/transfer.h"
#include "proto/dtype.h"

static vkm_tensor dense_in(vkm_buffer *buffer, const struct layout *layout) {
    vkm_tensor tensor = {.dtype = layout->dtype, .ndim = layout->ndim, .buffer = buffer};
    memcpy(tensor.shape, layout->shape, layout->ndim * sizeof *layout->shape);
    return tensor;
}

static vkm_status publish(const vkm_buffer *buffer, const char *name, const struct layout *layout,
                          const vkm_arg *args) {
    struct packet packet;
    packet_begin(&packet, "publish", 4 + args_count(args).options);
    packet.needs_permit = true;
    pack_key_uint(&packet.packer, "buffer", buffer->handle);
    pack_key_string(&packet.packer, "name", name);
    pack_key_string(&packet.packer, "dtype", dtype_name(layout->dtype));
    pack_key_uints(&packet.packer, "shape", layout->shape, layout->ndim);
    args_pack_options(&packet.packer, args);
    struct error error;
    return conclude(call_ask(buffer->client, &packet, &error), &error);
}

static vkm_status fill(vkm_buffer *buffer, const vkm_tensor *tensor, const struct layout *layout) {
    if (tensor->buffer) {
        vkm_tensor copy = dense_in(buffer, layout);
        return vkm_copy(buffer->client, tensor, &copy, NULL);
    }
    const struct host_array array = {tensor->data, *layout};
    struct error error;
    return conclude(transfer_upload(buffer->client, buffer->handle, 0, &array, &error), &error);
}

static bool begin_with_name(struct packet *packet, const char *command, const char *name,
                            struct error *error) {
    if (!require(name, "name", error))
        return false;
    packet_begin(packet, command, 1);
    packet->needs_permit = true;
    pack_key_string(&packet->packer, "name", name);
    return true;
}

/* Spares an upload that the daemon would refuse for its name. */
static vkm_status check_name(vkm_client *client, const char *name, const vkm_arg *args) {
    struct error error;
    struct packet packet;
    struct call *call =
        begin_with_name(&packet, "list", name, &error) ? call_start(client, &packet, &error) : NULL;
    const msgpack_object *reply = call_reply(call, &error);
    const msgpack_object *found = unpack_find_typed(reply, "names", MSGPACK_OBJECT_ARRAY);
    const vkm_arg *replace = vkm_arg_find(args, "replace");
    bool is_taken = found && found->via.array.size && !(replace && replace->value.u);
    bool is_free = reply && (!is_taken || error_name_exists(&error, name));
    call_free(call);
    return conclude(is_free, &error);
}

static vkm_status publish_copy(vkm_client *client, const char *name, const vkm_tensor *tensor,
                               const struct layout *layout, const vkm_arg *args) {
    vkm_buffer *copy = NULL;
    vkm_status status =
        vkm_buffer_alloc(client, layout->elements * dtype_size(layout->dtype), &copy);
    if (status == VKM_OK)
        status = fill(copy, tensor, layout);
    if (status == VKM_OK)
        status = publish(copy, name, layout, args);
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
        !tensor_check_place(tensor, &layout, client, &error))
        return conclude(false, &error);
    if (tensor->buffer && !vkm_buffer_data(tensor->buffer) && tensor->offset == 0 && layout.dense)
        return publish(tensor->buffer, name, &layout, args);
    vkm_status status = check_name(client, name, args);
    return status == VKM_OK ? publish_copy(client, name, tensor, &layout, args) : status;
}

static bool read_opened(const msgpack_object *reply, vkm_buffer *buffer, struct layout *layout,
                        struct error *error) {
    if (!buffer_read_handle(reply, &buffer->handle, error))
        return false;
    if (!unpack_find_uint(reply, "size", &buffer->size))
        return FAIL(error, VKM_BAD_MESSAGE, "the daemon's reply has no size");
    *layout = host_bytes(NULL, buffer->size).layout;
    return !unpack_find(reply, "dtype") || steps_read_layout(reply, layout) ||
           FAIL(error, VKM_UNSUPPORTED,
                "the buffer has a type or shape that this library does not know");
}

vkm_status vkm_open_named(vkm_client *client, const char *name, vkm_tensor *tensor) {
    struct error error;
    if (!require(tensor, "tensor", &error))
        return conclude(false, &error);
    *tensor = (vkm_tensor){0};
    vkm_buffer *buffer = buffer_create(client, &error);
    struct packet packet;
    struct call *call = NULL;
    if (buffer && begin_with_name(&packet, "open", name, &error))
        call = call_start(client, &packet, &error);
    struct layout layout;
    bool opened = call && read_opened(call_reply(call, &error), buffer, &layout, &error);
    call_free(call);
    if (opened)
        *tensor = dense_in(buffer, &layout);
    else
        vkm_buffer_free(buffer);
    return conclude(opened, &error);
}

vkm_status vkm_remove_named(vkm_client *client, const char *name) {
    struct error error;
    struct packet packet;
    return conclude(client_usable(client, &error) &&
                        begin_with_name(&packet, "remove", name, &error) &&
                        call_ask(client, &packet, &error),
                    &error);
}
