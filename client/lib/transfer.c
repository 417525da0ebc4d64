#include "client/lib/transfer.h"

#include <poll.h>
#include <sys/param.h>

#include "client/lib/call.h"
#include "client/lib/deadline.h"
#include "client/lib/permit.h"

/* A piece is large enough that its round trip costs little beside its bytes. With several in
 * flight, the caller's copy, the link and the device's copy overlap. Through staging the caller's
 * copy is much the slowest, so less is enough. Sizes are powers of two, so that no element is cut.
 */
#define INLINE_PIECE_BYTES (UINT64_C(2) << 20)
#define INLINE_PIECES 8
#define STAGED_PIECE_BYTES (UINT64_C(1) << 20)
#define STAGED_PIECES 4
/* A fast copy gains from pieces of up to this. Staging can always grow to hold two. */
#define LARGEST_PIECE_BYTES (UINT64_C(8) << 20)
/* Up to this, the bytes pass through the ring in one go, and staging would save nothing. */
#define MAX_UNSTAGED_BYTES (UINT64_C(16) << 10)

struct transfer {
    vkm_client *client;
    uint64_t handle;
    uint64_t offset;
    const struct host_array *array;
    bool upload;
    bool has_begun;        /* The daemon has done a part of the call that this belongs to. */
    bool continues;        /* The daemon is stopping, and takes only pieces that say so. */
    struct region *region; /* NULL when the pieces travel within messages */
};

struct piece {
    struct call *call;
    uint64_t start;
    size_t size;
    uint64_t slot; /* its offset in the region */
    bool continues;
};

static void begin_piece(struct packet *packet, const struct transfer *transfer, const char *command,
                        size_t keys) {
    packet_begin(packet, command, keys + transfer->continues);
    packet->needs_permit = true;
    if (transfer->continues)
        pack_key_bool(&packet->packer, "continues", true);
}

static void pack_inline(struct packet *packet, const struct transfer *transfer,
                        const struct piece *piece) {
    begin_piece(packet, transfer, transfer->upload ? "write" : "read", 3);
    pack_key_wide(&packet->packer, "buffer", transfer->handle);
    pack_key_wide(&packet->packer, "offset", transfer->offset + piece->start);
    if (!transfer->upload) {
        pack_key_uint(&packet->packer, "size", piece->size);
        packet->reply_bytes = piece->size;
        return;
    }
    pack_key_bin(&packet->packer, "data", piece->size);
    if (transfer->array->layout.dense) {
        packet->tail = transfer->array->data + piece->start;
        packet->tail_size = piece->size;
    } else {
        void *place = packet_extend(packet, piece->size);
        if (place)
            host_gather(transfer->array, piece->start, place, piece->size);
    }
}

static void pack_staged(struct packet *packet, const struct transfer *transfer,
                        const struct piece *piece) {
    const struct region *region = transfer->region;
    const bool upload = transfer->upload;
    msgpack_packer *packer = &packet->packer;
    begin_piece(packet, transfer, "transfer", 5);
    pack_key_uint(packer, upload ? "from" : "to", region->chunk->handle);
    pack_key_uint(packer, upload ? "from_offset" : "to_offset", region->offset + piece->slot);
    pack_key_uint(packer, upload ? "to" : "from", transfer->handle);
    pack_key_uint(packer, upload ? "to_offset" : "from_offset", transfer->offset + piece->start);
    pack_key_uint(packer, "size", piece->size);
    if (upload)
        host_gather(transfer->array, piece->start, region_data(region) + piece->slot, piece->size);
}

static bool start_piece(const struct transfer *transfer, struct piece *piece, struct error *error) {
    struct packet packet;
    if (transfer->region)
        pack_staged(&packet, transfer, piece);
    else
        pack_inline(&packet, transfer, piece);
    piece->continues = transfer->continues;
    piece->call = call_start(transfer->client, &packet, error);
    return piece->call != NULL;
}

static const char *arrived_bytes(const struct transfer *transfer, const struct piece *piece,
                                 struct error *error) {
    if (transfer->region) {
        return call_succeeded(piece->call, error) ? region_data(transfer->region) + piece->slot
                                                  : NULL;
    }
    const msgpack_object *reply = call_reply(piece->call, error);
    const msgpack_object *data = unpack_find_typed(reply, "data", MSGPACK_OBJECT_BIN);
    if (data && data->via.bin.size == piece->size)
        return data->via.bin.ptr;
    if (reply) {
        error_set(error, VKM_BAD_MESSAGE, "the daemon's reply lacks the %zu bytes asked for",
                  piece->size);
    }
    return NULL;
}

static bool finish_piece(const struct transfer *transfer, const struct piece *piece,
                         struct error *error) {
    if (transfer->upload)
        return call_succeeded(piece->call, error);
    const char *bytes = arrived_bytes(transfer, piece, error);
    if (!bytes || !permit_begin_write(error))
        return false;
    host_scatter(transfer->array, piece->start, bytes, piece->size);
    permit_end_write();
    return true;
}

/* The user's other processes can fill its queue at any time, or the daemon be told to stop, and
 * half a transfer is of no use. A piece that was refused so did nothing, and a new request for it
 * is no repeat. */
static bool insist(struct transfer *transfer, struct piece *piece, struct error *error) {
    for (int64_t deadline = 0; !finish_piece(transfer, piece, error);) {
        bool is_interrupted = error->status == VKM_STOPPING && transfer->has_begun;
        if (is_interrupted && piece->continues)
            error->status = VKM_NO_DAEMON; /* VKM_STOPPING would mean that nothing was done. */
        if (is_interrupted ? piece->continues : error->status != VKM_BUSY)
            return false;
        transfer->continues |= is_interrupted;
        deadline = deadline ? deadline : deadline_after(LINK_PATIENCE_MS);
        if (now_ns() >= deadline) {
            error->status = VKM_FAILED; /* Earlier pieces have moved. */
            return false;
        }
        call_free(piece->call);
        poll(NULL, 0, 1);
        if (!start_piece(transfer, piece, error))
            return false;
        call_wait(piece->call, -1);
    }
    transfer->has_begun = true;
    return true;
}

static bool move_pieces(struct transfer *transfer, uint64_t piece_bytes, uint64_t in_flight,
                        struct error *error) {
    const uint64_t size = host_size(transfer->array);
    const uint64_t count = howmany(size, piece_bytes);
    struct piece ring[MAX(INLINE_PIECES, STAGED_PIECES)] = {0};
    bool going = true;
    for (uint64_t turn = 0; turn < count + in_flight; turn++) {
        struct piece *piece = &ring[turn % in_flight];
        if (piece->call) {
            /* Even after a failure, the daemon may use the region until it has answered. */
            call_wait(piece->call, -1);
            going = going && insist(transfer, piece, error);
            call_free(piece->call);
            piece->call = NULL;
        }
        if (going && turn < count) {
            piece->start = turn * piece_bytes;
            piece->size = MIN(piece_bytes, size - piece->start);
            piece->slot = turn % in_flight * piece_bytes;
            going = start_piece(transfer, piece, error);
        }
    }
    return going;
}

static bool run_transfer(struct transfer transfer, struct error *error) {
    vkm_client *client = transfer.client;
    const uint64_t size = host_size(transfer.array);
    uint64_t piece_bytes = STAGED_PIECE_BYTES;
    while (host_copies_fast() && piece_bytes < LARGEST_PIECE_BYTES &&
           2 * STAGED_PIECES * piece_bytes <= size)
        piece_bytes *= 2;
    const uint64_t window = MIN(STAGED_PIECES * piece_bytes, 2 * LARGEST_PIECE_BYTES);
    /* Staging grows in less time than a window's worth takes to pass through the ring. */
    if (size > MAX_UNSTAGED_BYTES)
        transfer.region = staging_reserve(client, MIN(size, window), size >= window);
    if (transfer.region) {
        bool moved = move_pieces(&transfer, piece_bytes, window / piece_bytes, error);
        call_free_with(client, NULL, transfer.region);
        return moved;
    }
    piece_bytes = INLINE_PIECE_BYTES;
    while (piece_bytes > client->max_message_bytes / 2)
        piece_bytes /= 2;
    return move_pieces(&transfer, piece_bytes, INLINE_PIECES, error);
}

bool transfer_upload(vkm_client *client, uint64_t handle, uint64_t offset,
                     const struct host_array *array, struct error *error) {
    return run_transfer((struct transfer){client, handle, offset, array, .upload = true}, error);
}

bool transfer_download(vkm_client *client, uint64_t handle, uint64_t offset,
                       const struct host_array *array, bool is_result, struct error *error) {
    return run_transfer((struct transfer){client, handle, offset, array, .has_begun = is_result},
                        error);
}
