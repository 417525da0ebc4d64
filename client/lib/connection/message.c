#include "client/lib/connection/message.h"

#include <endian.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/param.h>

#include "client/lib/connection/put.h"
#include "proto/reply.h"

bool message_grow(struct message *message, size_t size) {
    size_t capacity = MAX(2 * message->capacity, message->size + size + MESSAGE_SPARE_BYTES);
    bool first = message->bytes == message->first_bytes;
    char *bytes = realloc(first ? NULL : message->bytes, capacity);
    if (!bytes) {
        message->out_of_memory = true;
        return false;
    }
    if (first)
        memcpy(bytes, message->first_bytes, message->size);
    message->bytes = bytes;
    message->capacity = capacity;
    return true;
}

static int append_to_message(void *message, const char *bytes, size_t size) {
    char *place = message_extend(message, size);
    if (place && size == 1)
        *place = *bytes;
    else if (place && size)
        memcpy(place, bytes, size);
    return 0;
}

void message_begin(struct message *message, const char *command, size_t keys) {
    memset(message, 0, offsetof(struct message, first_bytes));
    message->bytes = message->first_bytes;
    message->capacity = sizeof message->first_bytes;
    message->command = command;
    message->keys = keys;
    msgpack_packer_init(&message->packer, message, append_to_message);
}

void message_begin_run(struct message *message) {
    message_begin(message, NULL, 0);
    message->run.mark = PREPARED_MARK;
}

void message_free(struct message *message) {
    if (message->bytes != message->first_bytes)
        free(message->bytes);
}

static char *put_header(char *at, const struct message *message, uint64_t id, uint64_t after) {
    if (!message->command) {
        struct prepared_run run = message->run;
        run.id = id;
        run.after = after;
        return (char *)memcpy(at, &run, sizeof run) + sizeof run;
    }
    at = put_map(at, message->keys + (after ? 4 : 3));
    at = put_uint(put_key(at, "version"), PROTO_VERSION);
    at = put_uint(put_key(at, "id"), id);
    if (after)
        at = put_uint(put_key(at, "after"), after);
    return put_name(put_key(at, "command"), message->command);
}

size_t message_write_header(struct message_header *header, const struct message *message,
                            uint64_t id, uint64_t after) {
    const size_t size = (size_t)(put_header(header->bytes, message, id, after) - header->bytes);
    header->frame = (struct lane_frame){(uint32_t)(size + message->size + message->tail_size),
                                        message->file ? LANE_FRAME_DESCRIPTOR : 0};
    return size;
}

uint64_t raw_reply_success_id(const struct raw_reply *reply) {
    if (raw_reply_is_plain(reply)) {
        struct prepared_success plain;
        memcpy(&plain, raw_reply_bytes(reply), sizeof plain);
        return plain.id;
    }
    const char *bytes = raw_reply_bytes(reply);
    struct success_head head, expected = SUCCESS_HEAD;
    /* The first byte is the header of a map of up to 15 keys, with the count in its low half. */
    if (reply->size < 1 + sizeof head || (*bytes & 0xf0) != 0x80)
        return 0;
    memcpy(&head, bytes + 1, sizeof head);
    memcpy(expected.id, head.id, sizeof head.id);
    uint64_t id = 0;
    memcpy(&id, head.id, sizeof id);
    return memcmp(&head, &expected, sizeof head) == 0 ? be64toh(id) : 0;
}

uint64_t raw_reply_id(const struct raw_reply *reply) {
    uint64_t id = raw_reply_success_id(reply);
    if (id)
        return id;
    msgpack_unpacked parsed;
    struct error unused;
    if (unpack_message(raw_reply_bytes(reply), reply->size, &parsed, &unused))
        unpack_find_uint(&parsed.data, "id", &id);
    msgpack_unpacked_destroy(&parsed);
    return id;
}

bool raw_reply_parse(const struct raw_reply *reply, uint64_t id, msgpack_unpacked *parsed,
                     struct error *error) {
    if (!unpack_message(raw_reply_bytes(reply), reply->size, parsed, error))
        return FAIL_IN(error, "the daemon's reply");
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
