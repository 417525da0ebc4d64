#include "client/lib/packet.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Holds the usual request, and what follows an inline array, without growing again. */
#define SPARE_BYTES 512

void *packet_extend(struct packet *packet, size_t size) {
    if (packet->out_of_memory)
        return NULL;
    if (size > packet->capacity - packet->size) {
        size_t capacity = MAX(2 * packet->capacity, packet->size + size + SPARE_BYTES);
        char *bytes = realloc(packet->bytes, capacity);
        if (!bytes) {
            packet->out_of_memory = true;
            return NULL;
        }
        packet->bytes = bytes;
        packet->capacity = capacity;
    }
    packet->size += size;
    return packet->bytes + packet->size - size;
}

static int append(void *packet, const char *bytes, size_t size) {
    void *place = size ? packet_extend(packet, size) : NULL;
    if (place)
        memcpy(place, bytes, size);
    return 0;
}

void packet_begin(struct packet *packet, const char *command, size_t keys) {
    *packet = (struct packet){.command = command, .keys = keys};
    msgpack_packer_init(&packet->packer, packet, append);
}
