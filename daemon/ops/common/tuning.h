/* The values that fit kernels to a class of device. docs/dev/kernels.md explains the terms. */
#ifndef OPS_TUNING_H
#define OPS_TUNING_H

#include "daemon/gpu/kernel.h"
#include "proto/error.h"

struct tile_shape {
    uint32_t threads, items;
};

static inline uint64_t tile_size(struct tile_shape shape) {
    return (uint64_t)shape.threads * shape.items;
}

/* Sizes are powers of two. Items are counted in 32-bit words: wider accumulators get fewer. */
struct tuning {
    uint32_t subgroup_size;
    bool has_f64;
    bool lockstep;  /* a subgroup's lanes are one CPU thread's vector lanes */
    bool is_nvidia; /* the driver is NVIDIA's, whose float arithmetic is known */

    uint32_t threads;        /* in an ordinary workgroup */
    uint32_t column_threads; /* in one that takes columns */
    uint32_t max_threads;    /* in one that keeps a whole line on chip */
    uint32_t items;          /* the most that a thread holds */
    uint32_t row_items;      /* what a thread holds of rows that leave a choice */
    uint32_t column_items;   /* and of columns */
    uint32_t copy_items;     /* and of a dense copy */
    uint32_t lines;          /* the most short lines that a thread takes at once */
    uint32_t row_team;       /* the fewest threads on a row, so that accesses fill whole sectors */
    uint32_t ragged_extent;  /* rows this long keep wide chunks even if they cannot be aligned */
    uint32_t across;         /* columns side by side */
    uint32_t widening; /* times as many, and as many threads, where inner is at least wide_inner */
    uint32_t wide_inner;
    uint32_t large_elements; /* a tensor this large fills the device with the largest tiles */
    uint32_t fold_threads;   /* beyond this many in all, a reduction's threads take several tiles */
    uint32_t narrow_factor;  /* times as many for elements of 8 or 16 bits */

    /* Of the kernels that order keys. Only count_slots need be a power of two. */
    struct tile_shape short_tile; /* for short lines, which share a workgroup */
    struct tile_shape key_tile;   /* for a pass over long lines */
    struct tile_shape pair_tile;  /* with a payload */
    struct tile_shape wide_tile;  /* with 64-bit keys or values */
    struct tile_shape count_tile; /* for counting and selecting */
    uint32_t count_slots;         /* counters for each digit, so that lanes seldom meet at one */
    uint32_t count_groups;        /* workgroups that fill the device as they count */
    uint32_t window;              /* earlier tiles that a sort's look-back reads at once */

    /* Of segments and selection. Both of a shape's sizes are powers of two, with up to 32 items. */
    struct tile_shape flat_tile;    /* for map, gather and searchsorted */
    struct tile_shape pick_tile;    /* for compact and runs */
    struct tile_shape offset_tile;  /* for checking offsets */
    struct tile_shape segment_tile; /* for scans; its items are the rows that are read at once */
    struct tile_shape tail_tile;    /* likewise, for their tails */
    struct tile_shape end_tile;     /* likewise, for reductions */
    struct tile_shape window_tile;  /* for sorting segments of up to half its size */

    /* A dispatch counts as one run of its kernel, and one more for each run_bytes that it moves. */
    uint32_t run_bytes;
    uint32_t specialise_after; /* runs, at which the kernel's own pipeline starts to build */
    uint32_t general_runs;     /* a dispatch that counts as more is quicker if it waits for that */
    uint32_t max_pipelines;    /* that are specialised */

    uint32_t no_f64;    /* 1 to run as a device without f64 does */
    uint32_t look_back; /* 1 where the driver runs workgroups in order, to their end */
    uint32_t spins;     /* reads before a look-back gives up */
};

/* The table's row for the device, within the device's limits. */
struct tuning tuning_for(const struct gpu_traits *traits);
/* Applies "NAME=VALUE[,NAME=VALUE...]", the argument of `vkmilld --tune`. */
bool tuning_override(struct tuning *tuning, const struct gpu_traits *traits, const char *settings,
                     struct error *error);
/* Whether long scans, and each digit of long sorts, take one pass, with look-back. */
bool tuning_single_pass(const struct tuning *tuning);

#endif
