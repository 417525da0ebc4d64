/* One side's end of the lane's two rings, each a stream of bytes. The other side may write anything
 * to the shared memory at any time, so an end keeps its own counts and checks the other's. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "proto/lane.h"

/* Reading and writing share no field but `corrupt`, so one thread may read while another writes. */
struct ring_end {
    struct lane_side *mine, *theirs;
    const char *incoming;
    char *outgoing;
    uint64_t read, written;
    uint64_t read_limit, write_limit; /* from the other side's counts, as they were last seen */
    atomic_bool corrupt; /* The other side gave an impossible count, which ends all traffic. */
};

void ring_open_client(struct ring_end *end, struct lane_memory *memory);
void ring_open_daemon(struct ring_end *end, struct lane_memory *memory);

size_t ring_readable(struct ring_end *end);
/* ring_expect() prefetches a ring's bytes after `count`. A reader calls it each time that it polls
 * the writer's count, so that a new message crosses between the processors with that count, and not
 * after it. */
void ring_expect(const char *ring, uint64_t count);

/* ring_readable_of() returns how many of the next `size` bytes have come. It looks at the other
 * side's count only if it has to. */
static inline size_t ring_readable_of(struct ring_end *end, size_t size) {
    size_t readable = end->read_limit - end->read;
    if (readable < size || end->corrupt)
        readable = ring_readable(end);
    return readable < size ? readable : size;
}

/* These two are ring_read() and ring_write() for bytes that may wrap around, or may not fit. */
void ring_read_pieces(struct ring_end *end, void *to, size_t size);
size_t ring_write_pieces(struct ring_end *end, const void *from, size_t size);

/* ring_read() copies out `size` bytes, which must be no more than ring_readable() returned. */
static inline void ring_read(struct ring_end *end, void *to, size_t size) {
    const size_t start = end->read % LANE_RING_BYTES;
    if (size > LANE_RING_BYTES - start) {
        ring_read_pieces(end, to, size);
        return;
    }
    memcpy(to, end->incoming + start, size);
    end->read += size;
}

/* ring_write() writes as many bytes as the ring has space for, and returns their number. */
static inline size_t ring_write(struct ring_end *end, const void *from, size_t size) {
    const size_t start = end->written % LANE_RING_BYTES;
    if (size > LANE_RING_BYTES - start || size > end->write_limit - end->written)
        return ring_write_pieces(end, from, size);
    memcpy(end->outgoing + start, from, size);
    end->written += size;
    return size;
}

bool ring_has_room(struct ring_end *end);

/* The other side sees new data, and the space that reading has freed, only after these calls. */
void ring_publish_written(struct ring_end *end);
void ring_publish_read(struct ring_end *end);
/* Call ring_must_wake() after publishing `what`: LANE_WANTS_DATA, LANE_WANTS_ROOM or both. If it
 * returns true, the other side sleeps for that, and the caller must ring its doorbell exactly
 * once. */
bool ring_must_wake(struct ring_end *end, uint32_t what);

/* ring_want() asks the other side to ring the doorbell. What the caller waits for may have just
 * arrived, so it must check once more between this call and sleeping. */
void ring_want(struct ring_end *end, uint32_t what);
/* ring_unwant() withdraws the request. It returns false if the doorbell has rung, or is about
 * to. */
bool ring_unwant(struct ring_end *end);
