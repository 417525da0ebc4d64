/* The memory layout and limits of the lane, the shared-memory transport. docs/user/lane.md
 * describes the whole exchange. */
#pragma once

#include <stdalign.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* The version of the layout below. A daemon serves every version up to its own. */
#define LANE_VERSION 1
/* The greeting and its answer each fit in this many bytes. */
#define LANE_PACKET_BYTES 512
/* The most descriptors that a client may send before the daemon has read their requests. */
#define LANE_MAX_DESCRIPTORS 8
/* A shared buffer's file is a whole number of these units, and at least one. */
#define LANE_FILE_UNIT 4096
/* The longest that a client spins, whatever `spin_ns` says. */
#define LANE_MAX_SPIN_NS 2000000

/* A ring holds the replies to a full load of small jobs. Longer messages pass through in pieces. */
#define LANE_RING_BYTES 32768
/* Words that different sides write lie this far apart: processors fetch cache lines in pairs. */
#define LANE_SPACING 128

/* A frame header precedes each message in a ring, at any alignment. */
struct lane_frame {
    uint32_t size;
    uint32_t flags;
};
#define LANE_FRAME_DESCRIPTOR 1U /* The request takes the socket's next descriptor. */

/* What a sleeping side wants to be woken for: data to read, or free space to write to. */
#define LANE_WANTS_DATA 1U
#define LANE_WANTS_ROOM 2U

/* The words that one side writes. The counts are the total bytes written to one ring and read from
 * the other. */
struct lane_side {
    alignas(LANE_SPACING) _Atomic uint64_t written;
    alignas(LANE_SPACING) _Atomic uint64_t read;
    alignas(LANE_SPACING) _Atomic uint32_t
        wants; /* The other side clears it, then rings the doorbell. */
};

/* The memory that one client shares with the daemon. It starts as zeroes. */
struct lane_memory {
    struct lane_side client, daemon;
    /* The daemon's advice on how long to spin for a reply before sleeping. */
    alignas(LANE_SPACING) _Atomic uint32_t spin_ns;
    alignas(LANE_FILE_UNIT) char requests[LANE_RING_BYTES];
    char replies[LANE_RING_BYTES];
};

_Static_assert(offsetof(struct lane_memory, daemon) == 384 &&
                   offsetof(struct lane_memory, spin_ns) == 768 &&
                   offsetof(struct lane_memory, requests) == 4096 &&
                   sizeof(struct lane_memory) == 69632,
               "version 1 of the layout never changes");

/* lane_file_size() returns the size of a shared buffer's file. `size` must be far below 2^64. */
static inline uint64_t lane_file_size(uint64_t size) {
    return size ? (size + LANE_FILE_UNIT - 1) / LANE_FILE_UNIT * LANE_FILE_UNIT : LANE_FILE_UNIT;
}

/* lane_relax() tells the processor that the caller is spinning. */
static inline void lane_relax(void) {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}
