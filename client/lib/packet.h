/* A request that is being written: its command and the command's own keys. call_start() adds the
 * envelope. */
#ifndef LIB_PACKET_H
#define LIB_PACKET_H

#include <string.h>

#include "proto/pack.h"

/* Holds the usual request, and what follows an inline array, without growing again. */
#define PACKET_SPARE_BYTES 512

/* It points into itself, and therefore must not move. */
struct packet {
    msgpack_packer packer;
    char *bytes;
    size_t size;
    size_t capacity;
    bool out_of_memory;

    const char *command;
    size_t keys;
    const void *tail; /* the last value's bytes, where they are sent from the caller's memory */
    size_t tail_size;
    uint64_t reply_bytes; /* of data that the reply will carry */
    bool is_job;          /* its tensors have data */
    bool needs_permit;    /* it is not sent once its thread's permit is revoked */
    bool pollable;        /* its answer makes the poll descriptor readable */
    uint64_t cancels;     /* the id that a `cancel` names */
    int file;             /* the descriptor that a `share` takes, or 0 */

    char first_bytes[PACKET_SPARE_BYTES];
};

/* The caller goes on to write `keys` keys and their values. */
void packet_begin(struct packet *packet, const char *command, size_t keys);
void packet_free(struct packet *packet);

bool packet_grow(struct packet *packet, size_t size);

/* Appends `size` bytes for the caller to fill. NULL if memory has run out. */
static inline void *packet_extend(struct packet *packet, size_t size) {
    if (size > packet->capacity - packet->size && !packet_grow(packet, size))
        return NULL;
    packet->size += size;
    return packet->bytes + packet->size - size;
}

/* pack_string() for up to 31 bytes, without the packer's callbacks. Such names are most of a
 * request, and this writes a constant one in a few instructions. */
static inline void packet_name(struct packet *packet, const char *name) {
    const size_t length = strlen(name);
    uint8_t *place = packet_extend(packet, 1 + length);
    if (place) {
        *place = (uint8_t)(0xa0 | length);
        mempcpy(place + 1, name, length);
    }
}

#endif
