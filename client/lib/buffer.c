#include "client/lib/buffer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/lib/call.h"
#include "client/lib/transfer.h"
#include "proto/bounds.h"

static struct call *ask_for_buffer(vkm_client *client, uint64_t size, int file,
                                   struct error *error) {
    struct packet packet;
    packet_begin(&packet, file ? "share" : "alloc", 1);
    pack_key_uint(&packet.packer, "size", size);
    packet.file = file;
    return call_start(client, &packet, error);
}

bool buffer_read_handle(const msgpack_object *reply, uint64_t *handle, struct error *error) {
    bool taken = reply && unpack_find_uint(reply, "buffer", handle) && *handle != 0;
    if (reply && !taken)
        error_set(error, VKM_BAD_MESSAGE, "the daemon's reply has no buffer");
    return taken;
}

bool buffer_take_handle(struct call *call, uint64_t *handle, struct error *error) {
    bool taken = buffer_read_handle(call_reply(call, error), handle, error);
    call_free(call);
    return taken;
}

struct call *buffer_share(vkm_client *client, uint64_t size, enum mapping_kind kind,
                          struct mapping *mapping, struct error *error) {
    if (!client->lane) {
        error_set(error, VKM_UNSUPPORTED,
                  "a shared buffer needs the lane: connect to the daemon's directory, not a URL");
        return NULL;
    }
    struct private_fd file = {0};
    struct call *call = mapping_open(mapping, &file, size, kind, error)
                            ? ask_for_buffer(client, size, file.fd, error)
                            : NULL;
    private_fd_close(&file);
    return call;
}

void buffer_release(vkm_client *client, uint64_t handle) {
    struct packet packet;
    packet_begin(&packet, "free", 1);
    pack_key_wide(&packet.packer, "buffer", handle);
    /* If this cannot be sent, the connection's end frees the buffer. */
    struct error unused;
    call_free(call_start(client, &packet, &unused));
}

bool buffer_check_range(const vkm_buffer *buffer, uint64_t offset, uint64_t size,
                        struct error *error) {
    if (offset <= buffer->size && size <= buffer->size - offset)
        return true;
    return FAIL(error, VKM_BAD_ARGUMENT,
                "%" PRIu64 " bytes at offset %" PRIu64 " reach past a buffer of %" PRIu64 " bytes",
                size, offset, buffer->size);
}

vkm_buffer *buffer_create(vkm_client *client, struct error *error) {
    vkm_buffer *buffer = client_usable(client, error) ? allocate(1, sizeof *buffer, error) : NULL;
    if (!buffer)
        return NULL;
    buffer->client = client;
    pthread_mutex_lock(&client->lock);
    LIST_INSERT_HEAD(&client->buffers, buffer, entry);
    pthread_mutex_unlock(&client->lock);
    return buffer;
}

vkm_status buffer_make(vkm_client *client, uint64_t size, const enum mapping_kind *shared,
                       vkm_buffer **buffer) {
    struct error error;
    if (!require(buffer, "buffer", &error))
        return conclude(false, &error);
    *buffer = NULL;
    vkm_buffer *made = buffer_create(client, &error);
    if (!made)
        return conclude(false, &error);
    made->size = size;
    struct call *call = shared ? buffer_share(client, size, *shared, &made->mapping, &error)
                               : ask_for_buffer(client, size, 0, &error);
    bool taken = buffer_take_handle(call, &made->handle, &error);
    if (!taken && !shared && temporaries_may_be_cause(client, error.status)) {
        temporaries_exclude(client);
        taken = buffer_take_handle(ask_for_buffer(client, size, 0, &error), &made->handle, &error);
        temporaries_admit(client);
    }
    if (!taken) {
        buffer_forget(made);
        return conclude(false, &error);
    }
    *buffer = made;
    return VKM_OK;
}

vkm_status vkm_buffer_alloc(vkm_client *client, uint64_t size, vkm_buffer **buffer) {
    return buffer_make(client, size, NULL, buffer);
}

vkm_status vkm_buffer_declare(vkm_client *client, uint64_t size, vkm_buffer **buffer) {
    struct error error;
    if (!require(buffer, "buffer", &error) || !(*buffer = buffer_create(client, &error)))
        return conclude(false, &error);
    (*buffer)->size = size;
    pthread_mutex_lock(&client->lock);
    (*buffer)->handle = client->declared_buffers++ % PROTO_MAX_CHOSEN_HANDLE + 1;
    pthread_mutex_unlock(&client->lock);
    return VKM_OK;
}

vkm_status vkm_buffer_alloc_shared(vkm_client *client, uint64_t size, vkm_buffer **buffer) {
    return buffer_make(client, size, &(enum mapping_kind){MAPPING_INHERITED}, buffer);
}

void *vkm_buffer_data(const vkm_buffer *buffer) {
    return buffer ? buffer->mapping.data : NULL;
}

vkm_status buffer_move(vkm_buffer *buffer, uint64_t offset, const void *data, uint64_t size,
                       enum move move) {
    struct error error;
    if (!require(buffer, "buffer", &error) || !client_usable(buffer->client, &error) ||
        (size > 0 && !require(data, "data", &error)) ||
        !buffer_check_range(buffer, offset, size, &error))
        return conclude(false, &error);
    const struct host_array array = host_bytes(data, size);
    bool moved = move == MOVE_IN
                     ? transfer_upload(buffer->client, buffer->handle, offset, &array, &error)
                     : transfer_download(buffer->client, buffer->handle, offset, &array,
                                         move == MOVE_FURTHER_OUT, &error);
    return conclude(moved, &error);
}

vkm_status vkm_buffer_write(vkm_buffer *buffer, uint64_t offset, const void *data, uint64_t size) {
    return buffer_move(buffer, offset, data, size, MOVE_IN);
}

vkm_status vkm_buffer_read(vkm_buffer *buffer, uint64_t offset, void *data, uint64_t size) {
    return buffer_move(buffer, offset, data, size, MOVE_OUT);
}

uint64_t vkm_buffer_size(const vkm_buffer *buffer) {
    return buffer ? buffer->size : 0;
}

void buffer_forget(vkm_buffer *buffer) {
    pthread_mutex_lock(&buffer->client->lock);
    LIST_REMOVE(buffer, entry);
    pthread_mutex_unlock(&buffer->client->lock);
    mapping_close(&buffer->mapping);
    free(buffer);
}

void vkm_buffer_free(vkm_buffer *buffer) {
    if (!buffer || client_inherited(buffer->client))
        return;
    if (buffer->handle && buffer->handle != temporaries_placeholder(buffer))
        buffer_release(buffer->client, buffer->handle);
    if (buffer->is_temporary)
        temporaries_count_freed(buffer->client);
    buffer_forget(buffer);
}
