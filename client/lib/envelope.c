#include "client/lib/envelope.h"

#include <endian.h>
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

/* How vkmilld starts a success. Parsing a whole reply costs as much as all the rest of a small job,
 * which needs no more of it than this. */
static const struct head {
    uint8_t map; /* the header of a map of up to 15 keys; the count is in its low half */
    char before_id[4];
    char id[8];
    char after_id[19];
} success = {0x80, "\xa2id\xcf", "", "\xa7version\x01\xa6status\xa2ok"};
_Static_assert(PROTO_VERSION == 1, "after_id holds the version");

uint64_t envelope_glance(const struct link_reply *reply) {
    const struct head *head = (const struct head *)reply->bytes;
    if (reply->size < sizeof *head || (head->map & 0xf0) != success.map ||
        memcmp(head->before_id, success.before_id, sizeof head->before_id) != 0 ||
        memcmp(head->after_id, success.after_id, sizeof head->after_id) != 0)
        return 0;
    uint64_t id = 0;
    memcpy(&id, head->id, sizeof id);
    return be64toh(id);
}

uint64_t envelope_id(const struct link_reply *reply) {
    uint64_t id = envelope_glance(reply);
    if (id)
        return id;
    msgpack_unpacked parsed;
    struct error unused;
    if (unpack_message(reply->bytes, reply->size, &parsed, &unused))
        unpack_find_uint(&parsed.data, "id", &id);
    msgpack_unpacked_destroy(&parsed);
    return id;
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
