#include "client/lib/buffer.h"

#include <stdlib.h>

#include "client/lib/connection/handle.h"
#include "client/lib/job/temporaries.h"
#include "proto/bounds.h"

vkm_buffer *buffer_create(vkm_client *client, uint64_t size, struct error *error) {
    vkm_buffer *buffer = client_usable(client, error) ? allocate(1, sizeof *buffer, error) : NULL;
    if (!buffer)
        return NULL;
    buffer->client = client;
    buffer->size = size;
    pthread_mutex_lock(&client->lock);
    LIST_INSERT_HEAD(&client->buffers, buffer, entry);
    pthread_mutex_unlock(&client->lock);
    return buffer;
}

void buffer_forget(vkm_buffer *buffer) {
    pthread_mutex_lock(&buffer->client->lock);
    LIST_REMOVE(buffer, entry);
    pthread_mutex_unlock(&buffer->client->lock);
    mapping_close(&buffer->mapping);
    free(buffer);
}

static bool ask_for_memory(vkm_buffer *buffer, enum mapping_kind kind, struct error *error) {
    struct exchange *exchange =
        handle_start(buffer->client->connection, buffer->size, kind, &buffer->mapping, error);
    return handle_await(exchange, &buffer->handle, error);
}

vkm_status buffer_allocate(vkm_client *client, uint64_t size, enum mapping_kind kind,
                           vkm_buffer **buffer) {
    struct error error;
    if (!require(buffer, "buffer", &error))
        return to_status(false, &error);
    *buffer = NULL;
    vkm_buffer *made = buffer_create(client, size, &error);
    if (!made)
        return to_status(false, &error);
    bool allocated = ask_for_memory(made, kind, &error);
    if (!allocated && kind == MAPPING_NONE &&
        temporaries_may_explain(client->temporaries, error.status)) {
        temporaries_block(client->temporaries);
        allocated = ask_for_memory(made, kind, &error);
        temporaries_unblock(client->temporaries);
    }
    if (allocated)
        *buffer = made;
    else
        buffer_forget(made);
    return to_status(allocated, &error);
}

vkm_status vkm_buffer_alloc(vkm_client *client, uint64_t size, vkm_buffer **buffer) {
    return buffer_allocate(client, size, MAPPING_NONE, buffer);
}

vkm_status vkm_buffer_alloc_shared(vkm_client *client, uint64_t size, vkm_buffer **buffer) {
    return buffer_allocate(client, size, MAPPING_INHERITED, buffer);
}

vkm_status vkm_buffer_declare(vkm_client *client, uint64_t size, vkm_buffer **buffer) {
    struct error error;
    if (!require(buffer, "buffer", &error) || !(*buffer = buffer_create(client, size, &error)))
        return to_status(false, &error);
    pthread_mutex_lock(&client->lock);
    (*buffer)->handle = client->declared_buffers++ % PROTO_MAX_CHOSEN_HANDLE + 1;
    pthread_mutex_unlock(&client->lock);
    return VKM_OK;
}

void *vkm_buffer_data(const vkm_buffer *buffer) {
    return buffer ? buffer->mapping.data : NULL;
}

uint64_t vkm_buffer_size(const vkm_buffer *buffer) {
    return buffer ? buffer->size : 0;
}

const char *vkm_buffer_logical_type(const vkm_buffer *buffer) {
    return buffer ? buffer->logical_type : "";
}

vkm_status buffer_transfer(vkm_buffer *buffer, enum transfer_kind kind, uint64_t offset,
                           const void *data, uint64_t size) {
    struct error error;
    if (!require(buffer, "buffer", &error) || !client_usable(buffer->client, &error) ||
        (size > 0 && !require(data, "data", &error)) ||
        !buffer_check_range(buffer, offset, size, &error))
        return to_status(false, &error);
    const struct host_array array = host_bytes(data, size);
    return to_status(
        transfer_array(buffer->client->staging, kind, buffer->handle, offset, &array, &error),
        &error);
}

vkm_status vkm_buffer_write(vkm_buffer *buffer, uint64_t offset, const void *data, uint64_t size) {
    return buffer_transfer(buffer, TRANSFER_UPLOAD, offset, data, size);
}

vkm_status vkm_buffer_read(vkm_buffer *buffer, uint64_t offset, void *data, uint64_t size) {
    return buffer_transfer(buffer, TRANSFER_DOWNLOAD, offset, data, size);
}

void vkm_buffer_free(vkm_buffer *buffer) {
    if (!buffer || client_is_inherited(buffer->client))
        return;
    if (buffer->is_temporary)
        temporaries_release(buffer->client->temporaries, buffer->handle);
    else if (buffer->handle && buffer->handle != temporaries_placeholder(buffer))
        handle_free(buffer->client->connection, buffer->handle);
    buffer_forget(buffer);
}
