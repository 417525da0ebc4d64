#include "client/lib/connection/handle.h"

static struct exchange *ask_for_buffer(struct connection *connection, uint64_t size, int file,
                                       struct error *error) {
    struct message message;
    message_begin(&message, file ? "share" : "alloc", 1);
    pack_key_uint(&message.packer, "size", size);
    message.file = file;
    return exchange_start(connection, &message, error);
}

struct exchange *handle_start(struct connection *connection, uint64_t size, enum mapping_kind kind,
                              struct mapping *mapping, struct error *error) {
    if (kind == MAPPING_NONE)
        return ask_for_buffer(connection, size, 0, error);
    if (!connection_is_lane(connection))
        return FAIL_NULL(
            error, VKM_UNSUPPORTED,
            "a shared buffer needs the lane: connect to the daemon's directory, not a URL");
    struct private_fd file = {0};
    struct exchange *exchange = mapping_open(mapping, &file, size, kind, error)
                                    ? ask_for_buffer(connection, size, file.fd, error)
                                    : NULL;
    private_fd_close(&file);
    return exchange;
}

bool handle_read(const msgpack_object *reply, uint64_t *handle, struct error *error) {
    return reply && ((unpack_find_uint(reply, "buffer", handle) && *handle != 0) ||
                     FAIL(error, VKM_BAD_MESSAGE, "the daemon's reply has no buffer"));
}

bool handle_await(struct exchange *exchange, uint64_t *handle, struct error *error) {
    bool found = handle_read(exchange_reply(exchange, error), handle, error);
    exchange_free(exchange);
    return found;
}

void handle_free(struct connection *connection, uint64_t handle) {
    struct message message;
    message_begin(&message, "free", 1);
    pack_key_uint(&message.packer, "buffer", handle);
    /* If the request cannot be sent, the connection's end frees the buffer. */
    struct error unused;
    exchange_free(exchange_start(connection, &message, &unused));
}
