/* The form of messages: the buffer in which a request is written, and the keys that every request
 * and every reply has, whatever its command. */
#pragma once

#include <string.h>

#include "client/lib/transport/transport.h"
#include "proto/lane.h"
#include "proto/pack.h"
#include "proto/prepared.h"
#include "proto/unpack.h"

/* This much holds the usual request, or what follows an inline array, without growing again. */
#define MESSAGE_SPARE_BYTES 1024
/* The longest header takes 62 bytes. */
#define MESSAGE_HEADER_BYTES 64

/* The connection calls such a function with its lock held, as a request is answered. */
typedef void answer_callback(void *context, bool succeeded);

/* A request that one thread is writing: its command's own keys, without the header. The struct
 * points into itself, and so must not move. */
struct message {
    msgpack_packer packer;
    char *bytes;
    size_t size;
    size_t capacity;
    bool out_of_memory;
    const char *command; /* NULL for a prepared run */
    size_t keys;
    struct prepared_run run; /* A prepared run's header, whose ids the connection fills in. */

    /* The writer sets those of these fields that apply. */
    const void *tail; /* the last value's bytes, if they are sent from the caller's memory */
    size_t tail_size;
    uint64_t reply_bytes; /* the size of the data that the reply will carry */
    bool checks_token;    /* The request is not sent once its thread's cancel token is cancelled. */
    bool pollable;        /* The reply makes the poll descriptor readable. */
    bool overtakes;       /* The request keeps no order, as `cancel` and `prepare` do not. */
    uint64_t after;       /* the id of the one request that such a request must follow, or 0 */
    int file;             /* the descriptor that a `share` takes */
    answer_callback *on_answer;
    void *context;

    char first_bytes[MESSAGE_SPARE_BYTES];
};

/* After message_begin(), the caller writes `keys` keys and their values with the packer. */
void message_begin(struct message *message, const char *command, size_t keys);
/* message_begin_run() begins a prepared run, to which the caller appends the operands. */
void message_begin_run(struct message *message);
void message_free(struct message *message);
bool message_grow(struct message *message, size_t size);

/* message_reserve() gives space for up to `size` more bytes, or NULL for lack of memory. The caller
 * passes the end of what it writes there to message_commit(). */
static inline char *message_reserve(struct message *message, size_t size) {
    if (size > message->capacity - message->size && !message_grow(message, size))
        return NULL;
    return message->bytes + message->size;
}

static inline void message_commit(struct message *message, const char *end) {
    message->size = (size_t)(end - message->bytes);
}

/* message_extend() appends `size` bytes for the caller to fill. It is NULL for lack of memory. */
static inline void *message_extend(struct message *message, size_t size) {
    char *place = message_reserve(message, size);
    if (place)
        message->size += size;
    return place;
}

/* What precedes a message's own bytes: the start of its map, with the keys `version`, `id`, `after`
 * and `command`, or else a prepared run's header. Only the lane sends the frame. */
struct message_header {
    struct lane_frame frame;
    char bytes[MESSAGE_HEADER_BYTES];
};

/* message_write_header() returns how many of the header's `bytes` it has written. It omits an
 * `after` of 0. */
size_t message_write_header(struct message_header *header, const struct message *message,
                            uint64_t id, uint64_t after);

/* raw_reply_is_plain() is true of the binary reply that says only that a prepared run succeeded. */
static inline bool raw_reply_is_plain(const struct raw_reply *reply) {
    return reply->size == sizeof(struct prepared_success) &&
           message_is_binary(raw_reply_bytes(reply), reply->size);
}

/* raw_reply_id() gives a reply's id, or 0 if it has none. */
uint64_t raw_reply_id(const struct raw_reply *reply);
/* raw_reply_success_id() gives the id, without parsing, if the reply starts as vkmilld starts a
 * success. Otherwise it gives 0, which says nothing about the reply. */
uint64_t raw_reply_success_id(const struct raw_reply *reply);
/* raw_reply_parse() parses the reply to request `id`, and fails as the reply's status says. The
 * caller destroys `parsed` in either case. */
bool raw_reply_parse(const struct raw_reply *reply, uint64_t id, msgpack_unpacked *parsed,
                     struct error *error);
