/* The form of messages: the buffer in which a request is written, and the keys that every request
 * and every reply has, whatever its command. */
#pragma once

#include <string.h>

#include "client/lib/transport/transport.h"
#include "proto/pack.h"
#include "proto/unpack.h"

/* This much holds the usual request, or what follows an inline array, without growing again. */
#define MESSAGE_SPARE_BYTES 512
/* The longest header takes 62 bytes. */
#define MESSAGE_HEADER_BYTES 64

/* A request that one thread is writing: its command's own keys, without the header. The struct
 * points into itself, and so must not move. */
struct message {
    msgpack_packer packer;
    char *bytes;
    size_t size;
    size_t capacity;
    bool out_of_memory;
    const char *command;
    size_t keys;

    /* The writer sets those of these fields that apply. */
    const void *tail; /* the last value's bytes, if they are sent from the caller's memory */
    size_t tail_size;
    uint64_t reply_bytes; /* the size of the data that the reply will carry */
    bool checks_token;    /* The request is not sent once its thread's cancel token is cancelled. */
    bool pollable;        /* The reply makes the poll descriptor readable. */
    uint64_t cancels;     /* the id that a `cancel` names */
    int file;             /* the descriptor that a `share` takes */

    char first_bytes[MESSAGE_SPARE_BYTES];
};

/* After message_begin(), the caller writes `keys` keys and their values with the packer. */
void message_begin(struct message *message, const char *command, size_t keys);
void message_free(struct message *message);
bool message_grow(struct message *message, size_t size);

/* message_extend() appends `size` bytes for the caller to fill. It is NULL for lack of memory. */
static inline void *message_extend(struct message *message, size_t size) {
    if (size > message->capacity - message->size && !message_grow(message, size))
        return NULL;
    message->size += size;
    return message->bytes + message->size - size;
}

/* message_pack_name() is pack_string() for up to 31 bytes, without the packer's callbacks. Such
 * names are most of a request, and this writes a constant one in a few instructions. */
static inline void message_pack_name(struct message *message, const char *name) {
    const size_t length = strlen(name);
    uint8_t *place = message_extend(message, 1 + length);
    if (place) {
        *place = (uint8_t)(0xa0 | length);
        mempcpy(place + 1, name, length);
    }
}

/* The start of a request's map: the keys `version`, `id`, `after` and `command`. */
struct message_header {
    char bytes[MESSAGE_HEADER_BYTES];
    size_t size;
};

/* message_write_header() writes what precedes the message's own keys. It omits an `after` of 0. */
void message_write_header(struct message_header *header, const struct message *message, uint64_t id,
                          uint64_t after);

/* raw_reply_id() gives a reply's id, or 0 if it has none. */
uint64_t raw_reply_id(const struct raw_reply *reply);
/* raw_reply_success_id() gives the id, without parsing, if the reply starts as vkmilld starts a
 * success. Otherwise it gives 0, which says nothing about the reply. */
uint64_t raw_reply_success_id(const struct raw_reply *reply);
/* raw_reply_parse() parses the reply to request `id`, and fails as the reply's status says. The
 * caller destroys `parsed` in either case. */
bool raw_reply_parse(const struct raw_reply *reply, uint64_t id, msgpack_unpacked *parsed,
                     struct error *error);
