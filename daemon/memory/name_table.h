/* A name table holds one user's named buffers. */
#pragma once

#include "daemon/memory/buffers.h"
#include "proto/bounds.h"
#include "proto/layout.h"

struct named_buffer {
    struct buffer *buffer;
    struct layout type; /* The dtype is VKM_NO_DTYPE if the publisher gave none. */
    char name[PROTO_MAX_NAME_BYTES + 1];
    char logical_type[PROTO_MAX_LOGICAL_TYPE_BYTES + 1]; /* Only clients interpret this. */
};

/* A user owns the table, which starts as zeroes and may outlast the user's connections. */
struct name_table {
    uint32_t count;
    struct named_buffer *entries[PROTO_MAX_NAMED_BUFFERS]; /* sorted by name */
};

const struct named_buffer *name_table_find(const struct name_table *table, const char *name,
                                           struct error *error);
/* name_table_add() copies the entry, and becomes a holder of its buffer. */
bool name_table_add(struct name_table *table, const struct named_buffer *entry, bool replace,
                    struct error *error);
bool name_table_remove(struct name_table *table, const char *name, struct error *error);
void name_table_clear(struct name_table *table);
