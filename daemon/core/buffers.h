/* Resident and shared buffers, and each client's table of handles. */
#ifndef CORE_BUFFERS_H
#define CORE_BUFFERS_H

#include "daemon/core/hazards.h"
#include "daemon/core/memory.h"
#include "daemon/core/sharing.h"

struct buffer {
    uint64_t size;
    unsigned holders;  /* handles, and its name */
    unsigned uses;     /* by jobs; it lasts while it has either */
    unsigned writers;  /* of those */
    bool published;    /* now or ever, and so read-only */
    uint64_t *account; /* of a resident one: its table's */
    struct memory *memory;
    struct region region;    /* of a shared buffer, only its place */
    struct mapping *mapping; /* NULL for a resident one */
};

/* Starts as zeroes but for `account`. */
struct buffer_table {
    void *tree; /* of tsearch(), by handle */
    uint64_t count, shared_count;
    uint64_t *account; /* the device memory in its user's buffers; it must outlast them */
};

/* Takes over the claim's region, unless it fails. */
struct buffer *buffers_add(struct buffer_table *table, uint64_t handle, struct memory *memory,
                           struct claim *claim, struct error *error);
/* Likewise takes over an attached mapping. */
struct buffer *buffers_add_shared(struct buffer_table *table, uint64_t handle, uint64_t size,
                                  struct mapping *mapping, struct error *error);
/* One more handle to a buffer that exists. */
bool buffers_add_handle(struct buffer_table *table, uint64_t handle, struct buffer *buffer,
                        struct error *error);
/* The buffer, if it is in the table and has `size` bytes from `offset`. */
struct buffer *buffers_find(const struct buffer_table *table, uint64_t handle, uint64_t offset,
                            uint64_t size, struct error *error);
/* A removed buffer lasts until its last job has released it. */
bool buffers_remove(struct buffer_table *table, uint64_t handle, struct error *error);
void buffers_remove_all(struct buffer_table *table);

/* Only what is held already may gain a holder. */
void buffer_hold(struct buffer *buffer);
void buffer_let_go(struct buffer *buffer);

/* A job holds a buffer through its use. */
struct use buffer_use(struct buffer *buffer, uint64_t offset, uint64_t size, bool writes);
void buffer_end_use(const struct use *use);

#endif
