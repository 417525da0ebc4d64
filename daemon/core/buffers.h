/* Resident and shared buffers, and each client's table of handles. */
#ifndef CORE_BUFFERS_H
#define CORE_BUFFERS_H

#include "daemon/core/hazards.h"
#include "daemon/core/memory.h"
#include "daemon/core/sharing.h"

/* The device memory in one user's buffers. */
struct device_account {
    uint64_t kept;      /* by a handle or a name */
    uint64_t temporary; /* by the handle of a temporary buffer, which is not in `kept` */
    uint64_t held;      /* by any of those, or by jobs */
};

struct buffer {
    LIST_ENTRY(buffer) link;
    uint64_t size;
    uint64_t charged; /* of a resident one, against the quotas */
    unsigned holders; /* handles, and its name */
    unsigned uses;    /* by jobs; it lasts while it has either */
    unsigned writers; /* of those */
    bool published;   /* now or ever, and so read-only */
    bool lost;        /* with the device */
    bool is_unsure;   /* The job that is to write all of it may yet fail: see results.c. */
    struct device_account *account; /* of a resident one: its table's */
    struct memory *memory;
    struct region region;    /* of a shared buffer, only its place */
    struct mapping *mapping; /* NULL for a resident one */

    /* Of a buffer that `reserve` made. */
    struct buffer_table *reserver; /* the one table that has it; NULL for any other buffer */
    struct region scratch;         /* for the first job that uses the buffer */
    uint64_t scratch_charged;
    bool temporary; /* It is expected to be freed soon, so claims wait for it. */
    unsigned age_seconds;
    LIST_ENTRY(buffer) temporary_link;
};

struct registry {
    LIST_HEAD(, buffer) buffers; /* every one */
    LIST_HEAD(, buffer) temporaries;
    uint64_t first_lost, end_lost; /* the handles that ended with an abandoned device */
};

/* Starts as zeroes but for the last two, which must outlast its buffers. */
struct buffer_table {
    void *tree; /* of tsearch(), by handle */
    uint64_t count, shared_count;
    uint64_t device_bytes, shared_bytes; /* in the buffers that it made and has a handle to */
    uint64_t temporary_bytes;            /* of device_bytes */
    uint64_t temporaries_used_ms;        /* when a job last began or ended on one of those */
    struct device_account *account;
    struct registry *registry;
};

/* Takes over the claim's region, unless it fails. */
struct buffer *buffers_add(struct buffer_table *table, uint64_t handle, struct memory *memory,
                           struct claim *claim, struct error *error);
/* Makes a buffer that was just added a temporary one, which takes over any region of `scratch`. */
void buffer_make_temporary(struct buffer *buffer, struct buffer_table *table,
                           struct claim *scratch);
/* Makes a temporary buffer an ordinary one, for which no claim waits. */
void buffer_make_lasting(struct buffer *buffer);
/* Takes away the buffer's scratch, which may be no region. */
struct region buffer_take_scratch(struct buffer *buffer);
/* Likewise takes over an attached mapping. */
struct buffer *buffers_add_shared(struct buffer_table *table, uint64_t handle, uint64_t size,
                                  struct mapping *mapping, struct error *error);
/* One more handle to a buffer that exists. */
bool buffers_add_handle(struct buffer_table *table, uint64_t handle, struct buffer *buffer,
                        struct error *error);
/* The buffer of that handle, lost or not; or NULL. */
struct buffer *buffers_peek(const struct buffer_table *table, uint64_t handle);
/* The buffer, if it is in the table and has `size` bytes from `offset`. */
struct buffer *buffers_find(const struct buffer_table *table, uint64_t handle, uint64_t offset,
                            uint64_t size, struct error *error);
/* A removed buffer lasts until its last job has released it. */
bool buffers_remove(struct buffer_table *table, uint64_t handle, struct error *error);
void buffers_remove_all(struct buffer_table *table);

/* Only what is held already may gain a holder. */
void buffer_hold(struct buffer *buffer);
void buffer_let_go(struct buffer *buffer);

/* A resident buffer is never found again, and gives back its memory once no job uses it. Its
 * table's `device_bytes` is left to the caller. */
void buffer_lose(struct buffer *buffer);

/* A job holds a buffer through a pin, or through its use of a range. */
void buffer_pin(struct buffer *buffer);
void buffer_unpin(struct buffer *buffer);
struct use buffer_use(struct buffer *buffer, uint64_t offset, uint64_t size, bool writes);
void buffer_end_use(const struct use *use);

#endif
