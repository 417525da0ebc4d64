/* One side's end of the lane's two rings, each a stream of bytes. The other side may write anything
 * to the shared memory at any time, so an end keeps its own counts and checks the other's. */
#pragma once

#include <stdbool.h>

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
/* ring_read() copies out `size` bytes, which must be no more than ring_readable() returned. */
void ring_read(struct ring_end *end, void *to, size_t size);
/* ring_write() writes as many bytes as the ring has space for, and returns their number. */
size_t ring_write(struct ring_end *end, const void *from, size_t size);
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
