#include "client/lib/packet.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

bool packet_grow(struct packet *packet, size_t size) {
    size_t capacity = MAX(2 * packet->capacity, packet->size + size + PACKET_SPARE_BYTES);
    bool first = packet->bytes == packet->first_bytes;
    char *bytes = realloc(first ? NULL : packet->bytes, capacity);
    if (!bytes) {
        packet->out_of_memory = true;
        return false;
    }
    if (first)
        memcpy(bytes, packet->first_bytes, packet->size);
    packet->bytes = bytes;
    packet->capacity = capacity;
    return true;
}

static int append(void *packet, const char *bytes, size_t size) {
    char *place = packet_extend(packet, size);
    if (place && size == 1)
        *place = *bytes;
    else if (place && size)
        memcpy(place, bytes, size);
    return 0;
}

void packet_begin(struct packet *packet, const char *command, size_t keys) {
    memset(packet, 0, offsetof(struct packet, first_bytes));
    packet->bytes = packet->first_bytes;
    packet->capacity = sizeof packet->first_bytes;
    packet->command = command;
    packet->keys = keys;
    msgpack_packer_init(&packet->packer, packet, append);
}

void packet_free(struct packet *packet) {
    if (packet->bytes != packet->first_bytes)
        free(packet->bytes);
}
