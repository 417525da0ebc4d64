#include "client/lib/binding.h"

#include <stdlib.h>
#include <sys/param.h>

#include "client/lib/buffer.h"
#include "client/lib/job/job.h"
#include "client/lib/job/temporaries.h"

/* A user may have many connections, so each queues only this fraction of the user's limit. */
#define QUEUE_SHARES 1024
#define QUEUE_BYTES_PER_JOB (UINT64_C(64) << 20)
/* A job comes with requests that free its arrays. */
#define REQUESTS_PER_JOB 4

void binding_grow_staging(vkm_client *client, uint64_t size) {
    if (!client_is_inherited(client))
        staging_release(client->staging, staging_reserve(client->staging, size, true), NULL);
}

vkm_status binding_declare_temporary(vkm_client *client, uint64_t size, bool needs_pages,
                                     vkm_buffer **buffer) {
    struct error error;
    *buffer = buffer_create(client, size, &error);
    if (*buffer) {
        (*buffer)->handle = temporaries_placeholder(*buffer);
        (*buffer)->needs_pages = needs_pages;
    }
    return to_status(*buffer != NULL, &error);
}

vkm_status binding_reserve(vkm_client *client, const vkm_step *steps, size_t count) {
    struct error error;
    struct operands operands = {0};
    bool reserved = client_usable(client, &error) &&
                    operands_collect(&operands, client, steps, count, &error) &&
                    temporaries_reserve(client->temporaries, steps, count, &operands, true, &error);
    for (size_t i = 0; reserved && i < operands.count; i++) {
        const struct operand *operand = &operands.items[i];
        vkm_buffer *buffer = operand->tensor->buffer;
        if (operand->storage == STORAGE_BUFFER && buffer->handle != operand->handle) {
            buffer->handle = operand->handle;
            buffer->is_temporary = true;
        }
    }
    free(operands.items);
    return to_status(reserved, &error);
}

vkm_status binding_read(vkm_buffer *buffer, uint64_t offset, void *data, uint64_t size,
                        bool is_result) {
    return buffer_transfer(buffer, is_result ? TRANSFER_RESULT : TRANSFER_DOWNLOAD, offset, data,
                           size);
}

vkm_status binding_submit_alone(vkm_client *client, const vkm_step *steps, size_t count,
                                vkm_job **job) {
    temporaries_block(client->temporaries);
    vkm_status status = vkm_submit(client, steps, count, NULL, job);
    temporaries_unblock(client->temporaries);
    return status;
}

unsigned binding_queue_depth(const vkm_client *client) {
    const struct daemon_info *daemon = connection_daemon(client->connection);
    uint64_t share =
        MIN(daemon->user_queue / QUEUE_SHARES, daemon->user_queue_bytes / QUEUE_BYTES_PER_JOB);
    return (unsigned)MIN(share, daemon->max_in_flight / REQUESTS_PER_JOB);
}

vkm_status binding_submit(vkm_client *client, const vkm_step *steps, size_t count,
                          struct submitted_job *submitted) {
    struct error error;
    if (!client_usable(client, &error))
        return to_status(false, &error);
    uint64_t epoch = temporaries_idle_epoch(client->temporaries);
    submitted->job = job_begin(client, steps, count, NULL, false, &error);
    if (!submitted->job)
        return to_status(false, &error);
    submitted->id = job_request_id(submitted->job);
    submitted->had_all_memory = epoch && epoch == temporaries_idle_epoch(client->temporaries);
    return VKM_OK;
}

vkm_status binding_fence(vkm_client *client, uint64_t id, uint64_t *fence) {
    *fence = id;
    if (!connection_is_lane(client->connection))
        return VKM_OK;
    struct error error;
    struct exchange *exchange = exchange_start_command(client->connection, "hello", &error);
    if (!exchange)
        return to_status(false, &error);
    *fence = exchange_id(exchange);
    exchange_free(exchange);
    return VKM_OK;
}

vkm_status binding_await(vkm_client *client, uint64_t id, int timeout_ms) {
    struct error error;
    if (!client_usable(client, &error))
        return to_status(false, &error);
    return connection_await(client->connection, id, timeout_ms) ? VKM_OK : VKM_PENDING;
}

bool binding_daemon_hangs(vkm_client *client, int timeout_ms) {
    if (!client_usable(client, UNREAD_ERROR))
        return false;
    /* The first `hello` was answered long ago, so cancelling it changes nothing. */
    struct exchange *probe = exchange_start_cancel(client->connection, HELLO_ID, UNREAD_ERROR);
    bool hangs = probe && !exchange_wait(probe, timeout_ms);
    exchange_free(probe);
    return hangs;
}

vkm_status binding_alloc_detachable(vkm_client *client, uint64_t size, vkm_buffer **buffer) {
    return buffer_allocate(client, size, MAPPING_DETACHABLE, buffer);
}

bool binding_detach(vkm_buffer *buffer) {
    return mapping_detach(&buffer->mapping);
}
