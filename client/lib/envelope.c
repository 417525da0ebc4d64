#include "client/lib/envelope.h"

#include <string.h>

#include "proto/bounds.h"

static int append(void *argument, const char *bytes, size_t size) {
    struct envelope *envelope = argument;
    memcpy(envelope->bytes + envelope->size, bytes, size);
    envelope->size += size;
    return 0;
}

void envelope_write(struct envelope *envelope, const struct packet *packet, uint64_t id,
                    uint64_t after) {
    envelope->size = 0;
    msgpack_packer packer;
    msgpack_packer_init(&packer, envelope, append);
    msgpack_pack_map(&packer, packet->keys + (after ? 4 : 3));
    pack_key_uint(&packer, "version", PROTO_VERSION);
    pack_key_wide(&packer, "id", id);
    if (after)
        pack_key_wide(&packer, "after", after);
    pack_key_string(&packer, "command", packet->command);
}

/* vkmilld starts each reply with a short map's header, then version, id and status. Parsing a whole
 * reply costs as much as all the rest of a small job, which needs no more of it than these. */
static const char before_id[] = "\xa7version\x01\xa2id";
static const char ok_after_id[] = "\xa6status\xa2ok";
_Static_assert(PROTO_VERSION == 1, "before_id holds the version");

enum { FIXINT_END = 0x80, FIXMAP = 0x80, UINT_8 = 0xcc, UINT_64 = 0xcf };

/* Gives the id and the bytes up to its end, or 0 if the reply starts in another way. */
static uint64_t glance(const struct link_reply *reply, size_t *used) {
    const uint8_t *bytes = (const uint8_t *)reply->bytes;
    size_t at = 1 + strlen(before_id);
    if (reply->size <= at + sizeof(uint64_t) || (bytes[0] & 0xf0) != FIXMAP ||
        memcmp(bytes + 1, before_id, strlen(before_id)) != 0)
        return 0;
    uint8_t format = bytes[at++];
    uint64_t id = format < FIXINT_END ? format : 0;
    if (format >= UINT_8 && format <= UINT_64) {
        for (int left = 1 << (format - UINT_8); left > 0; left--)
            id = id << 8 | bytes[at++];
    }
    *used = at;
    return id;
}

uint64_t envelope_id(const struct link_reply *reply) {
    size_t used = 0;
    uint64_t id = glance(reply, &used);
    if (id)
        return id;
    msgpack_unpacked parsed;
    struct error unused;
    if (unpack_message(reply->bytes, reply->size, &parsed, &unused))
        unpack_find_uint(&parsed.data, "id", &id);
    msgpack_unpacked_destroy(&parsed);
    return id;
}

bool envelope_plainly_ok(const struct link_reply *reply, uint64_t id) {
    size_t used = 0;
    return glance(reply, &used) == id && reply->size - used >= strlen(ok_after_id) &&
           memcmp(reply->bytes + used, ok_after_id, strlen(ok_after_id)) == 0;
}

bool envelope_open(const struct link_reply *reply, uint64_t id, msgpack_unpacked *parsed,
                   struct error *error) {
    if (!unpack_message(reply->bytes, reply->size, parsed, error)) {
        error_prefix(error, "the daemon's reply");
        return false;
    }
    const msgpack_object *map = &parsed->data;
    const msgpack_object *status = unpack_find_typed(map, "status", MSGPACK_OBJECT_STR);
    if (!status)
        return FAIL(error, VKM_BAD_MESSAGE, "the daemon's reply has no status");
    vkm_status code = status_from_name(status->via.str.ptr, status->via.str.size);
    if (code != VKM_OK) {
        const msgpack_object *message = unpack_find_typed(map, "message", MSGPACK_OBJECT_STR);
        msgpack_object_str text = (message ? message : status)->via.str;
        /* From vkm_wait(), VKM_PENDING must mean that the job goes on. */
        return FAIL(error, code == VKM_PENDING ? VKM_FAILED : code, "%.*s", (int)text.size,
                    text.ptr);
    }
    uint64_t found = 0;
    if (!unpack_find_uint(map, "id", &found) || found != id)
        return FAIL(error, VKM_BAD_MESSAGE, "the daemon's reply is not to this request");
    return true;
}
