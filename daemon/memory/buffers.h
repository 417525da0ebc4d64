/* Buffers, each client's table of handles to them, and jobs' accesses to them. Only the event loop
 * may use any of these, unless a comment says otherwise. */
#pragma once

#include "daemon/memory/shared.h"
#include "daemon/memory/spill.h"

/* A buffer account counts the bytes of device memory in one user's buffers, and finds those of
 * them that have a stamp. */
struct buffer_account {
    uint64_t kept;      /* in ordinary buffers that have a handle or a name */
    uint64_t temporary; /* in temporary buffers that have a handle */
    uint64_t held;      /* in both of those, and in buffers that only jobs still use */
    void *stamped;      /* tsearch() orders the buffers that have a stamp and a holder by stamp. */
    struct spill_account spill;
};

/* A buffer is resident, in a region of device memory, or shared, in a client's mapping. One that
 * `reserve` made may be in spill memory instead, and is otherwise like a resident one. A buffer
 * lasts while it has a holder or a pin. */
struct buffer {
    LIST_ENTRY(buffer) link;
    uint64_t size;
    uint64_t charged;  /* the bytes of device memory that it counts for against the quotas */
    uint64_t stamp;    /* a random number by which a published buffer can be opened, or 0 */
    unsigned holders;  /* handles and names */
    unsigned pins;     /* Jobs pin the buffer, and each access is a pin too. */
    unsigned writers;  /* accesses that write */
    bool published;    /* The buffer has or once had a name, and so is read-only. */
    bool lost;         /* The contents ended with a lost device. */
    bool is_unwritten; /* The job that is to fill this new buffer may still fail. */
    struct buffer_account *account;
    struct region region;    /* A shared buffer has only the region's `place`. */
    struct mapping *mapping; /* NULL if the buffer is resident */

    /* Only a buffer that `reserve` made has these. */
    struct buffer_table *reserver; /* the one table with a handle to the buffer */
    struct region scratch;         /* The first job that uses the buffer takes this scratch. */
    uint64_t scratch_charged;
    bool temporary;      /* The buffer should soon be freed, so claims wait for it. */
    uint64_t ticks_left; /* until the buffer becomes an ordinary one, even if it is in use */
    LIST_ENTRY(buffer) temporary_link;
};

static inline bool buffer_is_on_host(const struct buffer *buffer) {
    return buffer->mapping || region_is_spilled(&buffer->region);
}

/* The device owns the registry, which lists all clients' buffers and numbers their handles. */
struct buffer_registry {
    LIST_HEAD(, buffer) buffers, temporaries;
    uint64_t first_handle, last_handle;
    uint64_t first_lost; /* Handles from this one up to first_handle ended with a restart. */
    uint64_t hang_ms;
    uv_timer_t ageing;
    uint64_t ticks; /* of that timer */
};

#define RECENT_HANDLES 64

/* A client owns a table of handles. The table starts as zeroes but for `account` and `registry`,
 * which must outlast its buffers. */
struct buffer_table {
    void *tree; /* tsearch() orders the handles by number. */
    /* The latest handle with each remainder is here too, which spares most jobs the search. */
    struct handle *recent[RECENT_HANDLES];
    uint64_t count, shared_count;
    uint64_t device_bytes, shared_bytes; /* in buffers that the client made and has not freed */
    uint64_t temporary_bytes;            /* in temporary buffers, spilled or not */
    uint64_t temporary_device_bytes;     /* the part of those that is in device_bytes too */
    uint64_t used_tick;   /* the latest tick in which a job on a temporary buffer ended */
    uint64_t pinned_tick; /* the latest tick that found a job using one */
    struct buffer_account *account;
    struct buffer_registry *registry;
};

/* A location says where an operand's bytes are. With a handle of 0, the offset counts from the
 * start of the job's inline memory. `buffer` is set once the handle has been looked up. */
struct location {
    uint64_t handle, offset;
    struct buffer *buffer;
};

/* An access is a job's use of a range of a buffer. */
struct access {
    uint64_t address, size; /* on the device */
    bool writes;
    bool replaces; /* The job writes every byte of the range. */
    struct buffer *buffer;
};

static inline bool accesses_conflict(const struct access *a, const struct access *b) {
    return (a->writes || b->writes) && a->address < b->address + b->size &&
           b->address < a->address + a->size;
}

/* `first_lost` is the first handle of the daemon that this process replaces, or 0. `hang_ms` is the
 * longest that a submission should take. */
void registry_init(struct buffer_registry *registry, uv_loop_t *loop, uint64_t first_lost,
                   uint64_t hang_ms);
/* registry_lose_resident() marks every resident buffer as lost. Each gives back its memory once no
 * job uses it. The caller resets each table's `device_bytes`. */
void registry_lose_resident(struct buffer_registry *registry);

static inline uint64_t buffers_new_handle(struct buffer_table *table) {
    return ++table->registry->last_handle;
}

/* buffers_add() makes a resident buffer. On success the buffer takes over the claim's region. */
struct buffer *buffers_add(struct buffer_table *table, uint64_t handle, struct claim *claim,
                           struct error *error);
/* buffers_add_shared() makes a shared buffer. On success it takes over the attached mapping. */
struct buffer *buffers_add_shared(struct buffer_table *table, uint64_t handle, uint64_t size,
                                  struct mapping *mapping, struct error *error);
/* buffers_add_handle() adds one more handle to an existing buffer. */
bool buffers_add_handle(struct buffer_table *table, uint64_t handle, struct buffer *buffer,
                        struct error *error);
/* buffers_peek() returns the handle's buffer even if that is lost, or NULL if there is none. */
struct buffer *buffers_peek(const struct buffer_table *table, uint64_t handle);
/* buffers_find() returns the handle's buffer, if that is usable and has `size` bytes at `offset`.
 */
struct buffer *buffers_find(const struct buffer_table *table, uint64_t handle, uint64_t offset,
                            uint64_t size, struct error *error);
/* These remove handles. A buffer outlasts its handles until its last job ends. */
bool buffers_remove(struct buffer_table *table, uint64_t handle, struct error *error);
void buffers_remove_all(struct buffer_table *table);

/* buffer_make_temporary() marks a buffer that was just added as temporary, and gives it the region
 * of `scratch`, if that has one. The buffer becomes an ordinary one if it is idle or old.
 * `reserved_bytes` is the size of all the buffers that were reserved with it. */
void buffer_make_temporary(struct buffer *buffer, struct buffer_table *table, struct claim *scratch,
                           uint64_t reserved_bytes);
/* buffer_take_scratch() takes away the buffer's scratch. The result has no slab if there is none.
 */
struct region buffer_take_scratch(struct buffer *buffer);

/* buffer_stamp() gives a stamp to a resident buffer that has a holder, unless it has one. */
bool buffer_stamp(struct buffer *buffer, struct error *error);
/* buffer_find_stamped() returns the user's published buffer of that stamp, if it has a holder. */
struct buffer *buffer_find_stamped(const struct buffer_account *account, uint64_t stamp,
                                   struct error *error);

/* These add and remove a holder. Only a buffer that has a holder may gain another. */
void buffer_retain(struct buffer *buffer);
void buffer_release(struct buffer *buffer);

void buffer_pin(struct buffer *buffer);
void buffer_unpin(struct buffer *buffer);
/* The caller has checked that the buffer has the range. */
struct access buffer_begin_access(struct buffer *buffer, uint64_t offset, uint64_t size,
                                  bool writes);
void buffer_end_access(const struct access *access);
