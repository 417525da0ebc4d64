#include "proto/ring.h"

#include <string.h>
#include <sys/param.h>

#include "proto/cache_lines.h"

/* A ring's next cache lines were last in the other side's cache, so they are prefetched. */
#define LINES_AHEAD 40

void ring_open_client(struct ring_end *end, struct lane_memory *memory) {
    *end = (struct ring_end){.mine = &memory->client,
                             .theirs = &memory->daemon,
                             .incoming = memory->replies,
                             .outgoing = memory->requests};
}

void ring_open_daemon(struct ring_end *end, struct lane_memory *memory) {
    *end = (struct ring_end){.mine = &memory->daemon,
                             .theirs = &memory->client,
                             .incoming = memory->requests,
                             .outgoing = memory->replies};
}

/* True if a ring can hold the bytes between the two counts. Otherwise this marks the end as
 * corrupt. */
static bool check_counts(struct ring_end *end, uint64_t written, uint64_t read) {
    if (written - read > LANE_RING_BYTES)
        end->corrupt = true;
    return !end->corrupt;
}

size_t ring_readable(struct ring_end *end) {
    const uint64_t known = end->read_limit;
    ring_expect(end->incoming, known);
    uint64_t written = atomic_load_explicit(&end->theirs->written, memory_order_acquire);
    end->read_limit = check_counts(end, written, end->read) ? written : end->read;
    for (uint64_t at = known + 2 * CACHE_LINE;
         at < MIN(end->read_limit, known + LINES_AHEAD * CACHE_LINE); at += CACHE_LINE)
        __builtin_prefetch(end->incoming + at % LANE_RING_BYTES);
    return end->read_limit - end->read;
}

void ring_expect(const char *ring, uint64_t count) {
    __builtin_prefetch(ring + count % LANE_RING_BYTES);
    __builtin_prefetch(ring + (count + CACHE_LINE) % LANE_RING_BYTES);
}

void ring_read_pieces(struct ring_end *end, void *to, size_t size) {
    size_t start = end->read % LANE_RING_BYTES, first = MIN(size, LANE_RING_BYTES - start);
    memcpy(to, end->incoming + start, first);
    memcpy((char *)to + first, end->incoming, size - first);
    end->read += size;
}

/* Reading the other side's count misses the cache, so it is read only if the known space is too
 * small. */
static size_t space_for(struct ring_end *end, size_t size) {
    if (end->write_limit - end->written < size) {
        uint64_t read = atomic_load_explicit(&end->theirs->read, memory_order_acquire);
        end->write_limit =
            check_counts(end, end->written, read) ? read + LANE_RING_BYTES : end->written;
    }
    return MIN(size, end->write_limit - end->written);
}

size_t ring_write_pieces(struct ring_end *end, const void *from, size_t size) {
    size = space_for(end, size);
    size_t start = end->written % LANE_RING_BYTES, first = MIN(size, LANE_RING_BYTES - start);
    if (first)
        memcpy(end->outgoing + start, from, first);
    if (first < size)
        memcpy(end->outgoing, (const char *)from + first, size - first);
    end->written += size;
    return size;
}

bool ring_has_room(struct ring_end *end) {
    return space_for(end, 1) != 0;
}

void ring_publish_written(struct ring_end *end) {
    atomic_store_explicit(&end->mine->written, end->written, memory_order_release);
}

void ring_publish_read(struct ring_end *end) {
    atomic_store_explicit(&end->mine->read, end->read, memory_order_release);
}

/* This fence pairs with ring_want()'s: either this side sees `wants`, or the sleeper sees the
 * counts. */
bool ring_must_wake(struct ring_end *end, uint32_t what) {
    atomic_thread_fence(memory_order_seq_cst);
    return (atomic_load_explicit(&end->theirs->wants, memory_order_relaxed) & what) &&
           atomic_exchange(&end->theirs->wants, 0);
}

void ring_want(struct ring_end *end, uint32_t what) {
    atomic_store_explicit(&end->mine->wants, what, memory_order_relaxed);
    atomic_thread_fence(memory_order_seq_cst);
}

bool ring_unwant(struct ring_end *end) {
    return atomic_exchange(&end->mine->wants, 0) != 0;
}
