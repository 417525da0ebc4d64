/* The keys that every request and every reply has. */
#ifndef LIB_ENVELOPE_H
#define LIB_ENVELOPE_H

#include "client/lib/link.h"
#include "client/lib/packet.h"
#include "proto/unpack.h"

/* The longest form takes 62 bytes. */
#define ENVELOPE_MAX_BYTES 64

struct envelope {
    char bytes[ENVELOPE_MAX_BYTES];
    size_t size;
};

/* What goes before the packet's own keys. An `after` of 0 is left out. */
void envelope_write(struct envelope *envelope, const struct packet *packet, uint64_t id,
                    uint64_t after);

/* A reply's id, or 0. */
uint64_t envelope_id(const struct link_reply *reply);
/* The same if a glance shows a success, and otherwise 0, which says nothing about the reply. */
uint64_t envelope_glance(const struct link_reply *reply);
/* Parses a reply into `parsed`, which the caller destroys, and fails as its status says. */
bool envelope_open(const struct link_reply *reply, uint64_t id, msgpack_unpacked *parsed,
                   struct error *error);

#endif
