/* The lane's shared memory and its limits. docs/user/lane.md describes the whole exchange. */
#ifndef PROTO_LANE_H
#define PROTO_LANE_H

#include <stdalign.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* Of the layout below. A daemon serves every version up to its own. */
#define LANE_VERSION 1
/* The greeting and its answer fit in this. */
#define LANE_PACKET_BYTES 512
/* That a client has sent, and whose requests the daemon has not yet read. */
#define LANE_MAX_DESCRIPTORS 8
/* A shared buffer's file is a whole number of these, and at least one. */
#define LANE_FILE_UNIT 4096
/* The longest that a client spins, whatever `spin_ns` says. */
#define LANE_MAX_SPIN_NS 2000000

/* Holds the replies to a full load of small jobs. Longer messages pass through in pieces. */
#define LANE_RING_BYTES 32768
/* Words that different sides write lie this far apart: processors fetch cache lines in pairs. */
#define LANE_SPACING 128

/* Comes before each message in a ring, at any alignment. */
struct lane_frame {
    uint32_t size;
    uint32_t flags;
};
#define LANE_FRAME_DESCRIPTOR 1U /* the request takes the next descriptor from the socket */

/* What a side that sleeps wants to be woken for. */
#define LANE_WANTS_DATA 1U
#define LANE_WANTS_ROOM 2U

/* One side's words. The counts are of bytes since the start, in its two rings. */
struct lane_side {
    alignas(LANE_SPACING) _Atomic uint64_t written;
    alignas(LANE_SPACING) _Atomic uint64_t read;
    alignas(LANE_SPACING) _Atomic uint32_t wants; /* the other side clears it, and then rings */
};

/* It starts as zeroes. */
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

/* The size of the file for a shared buffer of `size` bytes, which is far from overflowing. */
static inline uint64_t lane_file_size(uint64_t size) {
    return size ? (size + LANE_FILE_UNIT - 1) / LANE_FILE_UNIT * LANE_FILE_UNIT : LANE_FILE_UNIT;
}

/* For the body of a loop that spins. */
static inline void lane_relax(void) {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
