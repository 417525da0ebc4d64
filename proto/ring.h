/* One side's end of the lane's two rings, each a stream of bytes. The other side may write anything
 * to the shared memory at any time, so an end keeps its own counts and checks the other's. */
#ifndef PROTO_RING_H
#define PROTO_RING_H

#include <stdbool.h>

#include "proto/lane.h"

/* Reading and writing share no field but `corrupt`, so each may have a thread of its own. */
struct ring_end {
    struct lane_side *mine, *theirs;
    const char *incoming;
    char *outgoing;
    uint64_t read, written;
    uint64_t read_limit, write_limit; /* by the other side's counts, when they were last seen */
    atomic_bool corrupt; /* one was impossible; nothing is readable or writable after it */
};

void ring_open_client(struct ring_end *end, struct lane_memory *memory);
void ring_open_daemon(struct ring_end *end, struct lane_memory *memory);

size_t ring_readable(struct ring_end *end);
/* Of no more than is readable. */
void ring_read(struct ring_end *end, void *to, size_t size);
/* Writes as much as there is room for, and returns how much that is. */
size_t ring_write(struct ring_end *end, const void *from, size_t size);
bool ring_has_room(struct ring_end *end);

/* The other side sees what was written, and the room that reading made, only after these. */
void ring_publish_written(struct ring_end *end);
void ring_publish_read(struct ring_end *end);
/* After publishing `what`, LANE_WANTS_DATA or LANE_WANTS_ROOM or both: whether the other side
 * sleeps for it. The caller then owes it exactly one bell. */
bool ring_must_wake(struct ring_end *end, uint32_t what);

/* Asks for a bell. What the caller waits for may have come just before, so it looks once more
 * between this and sleeping. */
void ring_want(struct ring_end *end, uint32_t what);
/* Takes that back. Returns false if it is too late: the bell has come, or is about to. */
bool ring_unwant(struct ring_end *end);

#endif
