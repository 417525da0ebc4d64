/* A request that is being written: its command and the command's own keys. call_start() adds the
 * envelope. */
#ifndef LIB_PACKET_H
#define LIB_PACKET_H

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
    bool is_job;          /* its answer makes the poll descriptor readable */
    uint64_t cancels;     /* the id that a `cancel` names */
    int file;             /* the descriptor that a `share` takes, or 0 */

    char first_bytes[PACKET_SPARE_BYTES];
};

/* The caller goes on to write `keys` keys and their values. */
void packet_begin(struct packet *packet, const char *command, size_t keys);
/* Appends `size` bytes, above 0, for the caller to fill. NULL if memory has run out. */
void *packet_extend(struct packet *packet, size_t size);
void packet_free(struct packet *packet);

#endif
