#include "client/lib/staging/transfer.h"

#include <poll.h>
#include <sys/param.h>

#include "client/lib/base/cancel_token.h"
#include "client/lib/base/common.h"

/* A piece is large enough that its round trip costs little beside its bytes. With several in
 * flight, the caller's copy, the transport and the device's copy overlap. Through staging the
 * caller's copy is much the slowest, so fewer and smaller pieces are enough. Sizes are powers of
 * two, so that no element is cut. */
#define INLINE_PIECE_BYTES (UINT64_C(2) << 20)
#define INLINE_PIECES 8
#define STAGED_PIECE_BYTES (UINT64_C(1) << 20)
#define STAGED_PIECES 4
/* A fast copy gains from pieces of up to this size. Staging can always grow to hold two. */
#define LARGEST_PIECE_BYTES (UINT64_C(8) << 20)
/* Up to this size, the bytes pass through the ring in one go, and staging would save nothing. */
#define MAX_UNSTAGED_BYTES (UINT64_C(16) << 10)

struct transfer {
    struct connection *connection;
    uint64_t handle;
    uint64_t offset;
    const struct host_array *array;
    bool upload;
    bool has_begun;        /* The daemon has done a part of the caller's work. */
    bool continues;        /* The daemon is stopping, and takes only pieces that say so. */
    struct extent *extent; /* NULL when the pieces go within messages */
};

struct piece {
    struct exchange *exchange;
    uint64_t start;
    size_t size;
    uint64_t slot; /* its offset in the extent */
    bool continues;
};

static void begin_piece(struct message *message, const struct transfer *transfer,
                        const char *command, size_t keys) {
    message_begin(message, command, keys + transfer->continues);
    message->checks_token = true;
    if (transfer->continues)
        pack_key_bool(&message->packer, "continues", true);
}

static void pack_inline(struct message *message, const struct transfer *transfer,
                        const struct piece *piece) {
    begin_piece(message, transfer, transfer->upload ? "write" : "read", 3);
    pack_key_uint(&message->packer, "buffer", transfer->handle);
    pack_key_uint(&message->packer, "offset", transfer->offset + piece->start);
    if (!transfer->upload) {
        pack_key_uint(&message->packer, "size", piece->size);
        message->reply_bytes = piece->size;
        return;
    }
    pack_key_bin(&message->packer, "data", piece->size);
    if (transfer->array->layout.dense) {
        message->tail = transfer->array->data + piece->start;
        message->tail_size = piece->size;
    } else {
        void *place = message_extend(message, piece->size);
        if (place)
            host_gather(transfer->array, piece->start, place, piece->size);
    }
}

static void pack_staged(struct message *message, const struct transfer *transfer,
                        const struct piece *piece) {
    const struct extent *extent = transfer->extent;
    const bool upload = transfer->upload;
    msgpack_packer *packer = &message->packer;
    begin_piece(message, transfer, "transfer", 5);
    pack_key_uint(packer, upload ? "from" : "to", extent->chunk->handle);
    pack_key_uint(packer, upload ? "from_offset" : "to_offset", extent->offset + piece->slot);
    pack_key_uint(packer, upload ? "to" : "from", transfer->handle);
    pack_key_uint(packer, upload ? "to_offset" : "from_offset", transfer->offset + piece->start);
    pack_key_uint(packer, "size", piece->size);
    if (upload)
        host_gather(transfer->array, piece->start, extent_data(extent) + piece->slot, piece->size);
}

static bool start_piece(const struct transfer *transfer, struct piece *piece, struct error *error) {
    struct message message;
    if (transfer->extent)
        pack_staged(&message, transfer, piece);
    else
        pack_inline(&message, transfer, piece);
    piece->continues = transfer->continues;
    piece->exchange = exchange_start(transfer->connection, &message, error);
    return piece->exchange != NULL;
}

static const char *arrived_bytes(const struct transfer *transfer, const struct piece *piece,
                                 struct error *error) {
    if (transfer->extent)
        return exchange_succeeded(piece->exchange, error)
                   ? extent_data(transfer->extent) + piece->slot
                   : NULL;
    const msgpack_object *reply = exchange_reply(piece->exchange, error);
    const msgpack_object *data = unpack_find_typed(reply, "data", MSGPACK_OBJECT_BIN);
    if (data && data->via.bin.size == piece->size)
        return data->via.bin.ptr;
    return reply ? FAIL_NULL(error, VKM_BAD_MESSAGE,
                             "the daemon's reply lacks the %zu bytes asked for", piece->size)
                 : NULL;
}

static bool finish_piece(const struct transfer *transfer, const struct piece *piece,
                         struct error *error) {
    if (transfer->upload)
        return exchange_succeeded(piece->exchange, error);
    const char *bytes = arrived_bytes(transfer, piece, error);
    if (!bytes || !cancel_token_begin_write(error))
        return false;
    host_scatter(transfer->array, piece->start, bytes, piece->size);
    cancel_token_end_write();
    return true;
}

/* Finishes a piece, and sends it again while the daemon refuses it as busy or stopping. Either can
 * happen at any time, and half a transfer is of no use. A refused piece did nothing, so sending it
 * again does not make it take effect twice. */
static bool finish_with_retries(struct transfer *transfer, struct piece *piece,
                                struct error *error) {
    for (int64_t deadline = 0; !finish_piece(transfer, piece, error);) {
        bool is_interrupted = error->status == VKM_STOPPING && transfer->has_begun;
        if (is_interrupted && piece->continues)
            error->status = VKM_NO_DAEMON; /* VKM_STOPPING would mean that nothing was done. */
        if (is_interrupted ? piece->continues : error->status != VKM_BUSY)
            return false;
        transfer->continues |= is_interrupted;
        deadline = deadline ? deadline : deadline_after(DAEMON_TIMEOUT_MS);
        if (now_ns() >= deadline) {
            error->status = VKM_FAILED; /* Earlier pieces have moved. */
            return false;
        }
        exchange_free(piece->exchange);
        poll(NULL, 0, 1);
        if (!start_piece(transfer, piece, error))
            return false;
        exchange_wait(piece->exchange, -1);
    }
    transfer->has_begun = true;
    return true;
}

static bool move_pieces(struct transfer *transfer, uint64_t piece_bytes, uint64_t in_flight,
                        struct error *error) {
    const uint64_t size = host_size(transfer->array);
    const uint64_t count = howmany(size, piece_bytes);
    struct piece pieces[MAX(INLINE_PIECES, STAGED_PIECES)] = {0};
    bool succeeded = true;
    for (uint64_t i = 0; i < count + in_flight; i++) {
        struct piece *piece = &pieces[i % in_flight];
        if (piece->exchange) {
            /* Even after a failure, the daemon may use the extent until it has answered. */
            exchange_wait(piece->exchange, -1);
            succeeded = succeeded && finish_with_retries(transfer, piece, error);
            exchange_free(piece->exchange);
            piece->exchange = NULL;
        }
        if (succeeded && i < count) {
            piece->start = i * piece_bytes;
            piece->size = MIN(piece_bytes, size - piece->start);
            piece->slot = i % in_flight * piece_bytes;
            succeeded = start_piece(transfer, piece, error);
        }
    }
    return succeeded;
}

bool transfer_array(struct staging *staging, enum transfer_kind kind, uint64_t handle,
                    uint64_t offset, const struct host_array *array, struct error *error) {
    struct transfer transfer = {.connection = staging_connection(staging),
                                .handle = handle,
                                .offset = offset,
                                .array = array,
                                .upload = kind == TRANSFER_UPLOAD,
                                .has_begun = kind == TRANSFER_RESULT};
    const uint64_t size = host_size(array);
    uint64_t piece_bytes = STAGED_PIECE_BYTES;
    while (host_has_fast_copy() && piece_bytes < LARGEST_PIECE_BYTES &&
           2 * STAGED_PIECES * piece_bytes <= size)
        piece_bytes *= 2;
    const uint64_t window = MIN(STAGED_PIECES * piece_bytes, 2 * LARGEST_PIECE_BYTES);
    /* Staging grows in less time than a window's worth takes to pass through the ring. */
    if (size > MAX_UNSTAGED_BYTES)
        transfer.extent = staging_reserve(staging, MIN(size, window), size >= window);
    if (transfer.extent) {
        bool moved = move_pieces(&transfer, piece_bytes, window / piece_bytes, error);
        staging_release(staging, transfer.extent, NULL);
        return moved;
    }
    piece_bytes = INLINE_PIECE_BYTES;
    while (piece_bytes > connection_daemon(transfer.connection)->max_message_bytes / 2)
        piece_bytes /= 2;
    return move_pieces(&transfer, piece_bytes, INLINE_PIECES, error);
}
