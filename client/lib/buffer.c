#include "client/lib/buffer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "client/lib/call.h"

/* A piece is large enough that its round trip costs little beside its bytes. With several in
 * flight, the caller's copy, the socket and the device's copy overlap. */
#define PIECE_BYTES (UINT64_C(2) << 20)
#define PIECES_IN_FLIGHT 8

struct transfer {
    vkm_client *client;
    uint64_t handle;
    uint64_t offset;
    const struct host_array *array;
    bool upload;
};

struct piece {
    struct call *call;
    uint64_t start;
    size_t size;
};

static bool start_piece(const struct transfer *transfer, struct piece *piece, struct error *error) {
    struct packet packet;
    packet_begin(&packet, transfer->upload ? "write" : "read", 3);
    pack_key_uint(&packet.packer, "buffer", transfer->handle);
    pack_key_uint(&packet.packer, "offset", transfer->offset + piece->start);
    if (!transfer->upload) {
        pack_key_uint(&packet.packer, "size", piece->size);
        packet.reply_bytes = piece->size;
    } else {
        pack_key_bin(&packet.packer, "data", piece->size);
        if (transfer->array->layout.dense) {
            packet.tail = transfer->array->data + piece->start;
            packet.tail_size = piece->size;
        } else {
            void *place = packet_extend(&packet, piece->size);
            if (place)
                host_gather(transfer->array, piece->start, place, piece->size);
        }
    }
    piece->call = call_start(transfer->client, &packet, error);
    return piece->call != NULL;
}

static bool finish_piece(const struct transfer *transfer, const struct piece *piece,
                         struct error *error) {
    const msgpack_object *reply = call_reply(piece->call, error);
    if (!reply || transfer->upload)
        return reply != NULL;
    const msgpack_object *data = unpack_find_typed(reply, "data", MSGPACK_OBJECT_BIN);
    if (!data || data->via.bin.size != piece->size) {
        return FAIL(error, VKM_BAD_MESSAGE, "the daemon's reply lacks the %zu bytes asked for",
                    piece->size);
    }
    host_scatter(transfer->array, piece->start, data->via.bin.ptr, piece->size);
    return true;
}

static bool run_transfer(const struct transfer *transfer, struct error *error) {
    /* A power of two, so that no element is cut. */
    uint64_t piece_bytes = PIECE_BYTES;
    while (piece_bytes > transfer->client->max_message_bytes / 2)
        piece_bytes /= 2;
    const uint64_t size = host_size(transfer->array);
    const uint64_t count = size / piece_bytes + (size % piece_bytes != 0);

    struct piece ring[PIECES_IN_FLIGHT] = {0};
    bool going = true;
    for (uint64_t turn = 0; turn < count + PIECES_IN_FLIGHT; turn++) {
        struct piece *piece = &ring[turn % PIECES_IN_FLIGHT];
        if (piece->call) {
            going = going && finish_piece(transfer, piece, error);
            call_free(piece->call);
            piece->call = NULL;
        }
        if (going && turn < count) {
            piece->start = turn * piece_bytes;
            piece->size = MIN(piece_bytes, size - piece->start);
            going = start_piece(transfer, piece, error);
        }
    }
    return going;
}

bool buffer_upload(vkm_client *client, uint64_t handle, uint64_t offset,
                   const struct host_array *array, struct error *error) {
    return run_transfer(&(struct transfer){client, handle, offset, array, true}, error);
}

bool buffer_download(vkm_client *client, uint64_t handle, uint64_t offset,
                     const struct host_array *array, struct error *error) {
    return run_transfer(&(struct transfer){client, handle, offset, array, false}, error);
}

bool buffer_acquire(vkm_client *client, uint64_t size, uint64_t *handle, struct error *error) {
    struct packet packet;
    packet_begin(&packet, "alloc", 1);
    pack_key_uint(&packet.packer, "size", size);
    struct call *call = call_start(client, &packet, error);
    const msgpack_object *reply = call_reply(call, error);
    bool acquired = reply && unpack_find_uint(reply, "buffer", handle) && *handle != 0;
    if (reply && !acquired)
        error_set(error, VKM_BAD_MESSAGE, "the daemon's reply has no buffer");
    call_free(call);
    return acquired;
}

void buffer_release(vkm_client *client, uint64_t handle) {
    struct packet packet;
    packet_begin(&packet, "free", 1);
    pack_key_uint(&packet.packer, "buffer", handle);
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

vkm_status vkm_buffer_alloc(vkm_client *client, uint64_t size, vkm_buffer **buffer) {
    struct error error;
    if (!require(buffer, "buffer", &error))
        return conclude(false, &error);
    *buffer = NULL;
    vkm_buffer *made = client_usable(client, &error) ? allocate(1, sizeof *made, &error) : NULL;
    if (!made || !buffer_acquire(client, size, &made->handle, &error)) {
        free(made);
        return conclude(false, &error);
    }
    made->client = client;
    made->size = size;
    pthread_mutex_lock(&client->lock);
    LIST_INSERT_HEAD(&client->buffers, made, entry);
    pthread_mutex_unlock(&client->lock);
    *buffer = made;
    return VKM_OK;
}

static vkm_status move_bytes(vkm_buffer *buffer, uint64_t offset, const void *data, uint64_t size,
                             bool upload) {
    struct error error;
    if (!require(buffer, "buffer", &error) || !client_usable(buffer->client, &error) ||
        (size > 0 && !require(data, "data", &error)) ||
        !buffer_check_range(buffer, offset, size, &error))
        return conclude(false, &error);
    const struct host_array array = host_bytes(data, size);
    const struct transfer transfer = {buffer->client, buffer->handle, offset, &array, upload};
    return conclude(run_transfer(&transfer, &error), &error);
}

vkm_status vkm_buffer_write(vkm_buffer *buffer, uint64_t offset, const void *data, uint64_t size) {
    return move_bytes(buffer, offset, data, size, true);
}

vkm_status vkm_buffer_read(vkm_buffer *buffer, uint64_t offset, void *data, uint64_t size) {
    return move_bytes(buffer, offset, data, size, false);
}

uint64_t vkm_buffer_size(const vkm_buffer *buffer) {
    return buffer ? buffer->size : 0;
}

void buffer_forget(vkm_buffer *buffer) {
    pthread_mutex_lock(&buffer->client->lock);
    LIST_REMOVE(buffer, entry);
    pthread_mutex_unlock(&buffer->client->lock);
    free(buffer);
}

void vkm_buffer_free(vkm_buffer *buffer) {
    if (!buffer || link_inherited(buffer->client->link))
        return;
    buffer_release(buffer->client, buffer->handle);
    buffer_forget(buffer);
}
