/* One user's named buffers. */
#ifndef CORE_CATALOG_H
#define CORE_CATALOG_H

#include "daemon/core/buffers.h"
#include "proto/bounds.h"
#include "proto/layout.h"

struct named {
    struct buffer *buffer;
    struct layout type; /* with VKM_NO_DTYPE if it was given none */
    char name[PROTO_MAX_NAME_BYTES + 1];
};

/* Starts as zeroes. */
struct catalog {
    uint32_t count;
    struct named *entries[PROTO_MAX_NAMED_BUFFERS]; /* by name */
};

const struct named *catalog_find(const struct catalog *catalog, const char *name,
                                 struct error *error);
/* Copies the entry, and holds its buffer. */
bool catalog_add(struct catalog *catalog, const struct named *entry, bool replace,
                 struct error *error);
bool catalog_remove(struct catalog *catalog, const char *name, struct error *error);
void catalog_clear(struct catalog *catalog);

#endif
