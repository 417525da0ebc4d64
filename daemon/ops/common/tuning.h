/* The values that fit kernels to a class of device. docs/dev/kernels.md explains the terms. */
#pragma once

#include "daemon/gpu/kernel.h"
#include "proto/error.h"

struct tile_shape {
    uint32_t threads, items;
};

static inline uint64_t tile_size(struct tile_shape shape) {
    return (uint64_t)shape.threads * shape.items;
}

/* The tuning of one device, as plain data. Unless noted, sizes are powers of two. Items are counted
 * in 32-bit words, so a thread holds fewer elements of a wider accumulator. */
struct tuning {
    uint32_t subgroup_size;
    bool has_f64;
    bool lockstep;  /* A subgroup is one CPU thread, whose invocations run in lockstep. */
    bool is_nvidia; /* The driver is NVIDIA's, whose float arithmetic is known. */

    uint32_t threads;        /* the threads of an ordinary workgroup */
    uint32_t column_threads; /* the threads of a workgroup that takes columns */
    uint32_t max_threads;    /* the threads of a workgroup that keeps a whole line on chip */
    uint32_t items;          /* the most items that a thread holds */
    uint32_t row_items;      /* a thread's items of rows, where there is a choice */
    uint32_t column_items;   /* a thread's items of columns */
    uint32_t copy_items;     /* a thread's items of a dense copy */
    uint32_t lines;          /* the most short lines that a thread takes at once */
    uint32_t row_team;       /* the fewest threads on a row, so that accesses fill whole sectors */
    uint32_t ragged_extent;  /* Rows this long keep wide chunks even if those are unaligned. */
    uint32_t across;         /* the columns that a workgroup takes side by side */
    uint32_t widening; /* multiplies across and column_threads, from this value of inner on: */
    uint32_t wide_inner;
    uint32_t large_elements; /* A tensor this large fills the device with the largest tiles. */
    uint32_t fold_threads;   /* Past this many, a reduction's threads take several tiles. */
    uint32_t narrow_factor;  /* multiplies fold_threads for elements of 8 or 16 bits */
    /* A workgroup that reduces or counts takes at most this many tiles. No slice is shorter than
     * the workgroups that fill the device, so a GPU of unknown size gets few. */
    uint32_t max_rounds;

    /* These are for the kernels that order keys. Only count_slots must be a power of two. */
    struct tile_shape short_tile; /* for short rows, which share a workgroup */
    struct tile_shape key_tile;   /* for a radix pass over long rows */
    struct tile_shape pair_tile;  /* for such a pass with a payload */
    struct tile_shape wide_tile;  /* for such a pass with 64-bit keys or values */
    struct tile_shape count_tile; /* for counting and selecting */
    uint32_t count_slots;         /* counters for each digit, so that threads seldom contend */
    uint32_t count_groups;        /* workgroups that fill the device as they count */
    uint32_t window;              /* earlier tiles that a sort's look-back reads at once */

    /* These are for segments and elementwise kernels. A thread has up to 32 items. */
    struct tile_shape flat_tile;    /* for map, gather and searchsorted */
    struct tile_shape pick_tile;    /* for compact and runs */
    struct tile_shape offset_tile;  /* for checking offsets */
    struct tile_shape segment_tile; /* for segmented scans; its items are the rows read at once */
    struct tile_shape tail_tile;    /* likewise, for the tails of those scans */
    struct tile_shape end_tile;     /* likewise, for segmented reductions */
    struct tile_shape window_tile;  /* for sorting segments of up to half its size */
    struct tile_shape scatter_tile; /* for scatter, whose cache grows with the threads */

    /* A dispatch counts as one run of its kernel, and one more for each run_bytes that it moves. */
    uint32_t run_bytes;
    uint32_t specialise_after; /* the runs after which a specialised kernel is built */
    uint32_t general_runs;     /* A dispatch of more runs than this waits for that kernel. */
    uint32_t max_pipelines;    /* the most specialised pipelines to keep */

    /* With `look_back`, long scans and each digit of long sorts take a single pass. */
    uint32_t no_f64;    /* 1 to run as a device without f64 does */
    uint32_t look_back; /* 1 where the driver runs workgroups in order, to their end */
    uint32_t spins;     /* the reads after which a look-back gives up */
    /* Workgroups that load from host memory at once move this much in all, or any amount if it is
     * 0. It suits only a driver that starts them in order. */
    uint32_t bus_bytes;

    /* With 1 the device times batches, and with 0 the host's clock does. Lavapipe can free a
     * timestamp's fence while one of its threads still uses it, so a CPU device gets 0. */
    uint32_t timestamps;

    /* These are for the polling kernel: see daemon/device/polling/polling.h. */
    uint32_t polling; /* 1 to use the kernel, if it passes its probe */
    /* The kernel stays this long after a job. Polling's other times are multiples of this. */
    uint32_t linger_us;
    uint32_t patience; /* the turns after which a workgroup leaves if the daemon is silent */
    uint32_t lifetime; /* the turns after which it leaves in any case */
    uint32_t couriers; /* the most threads that copy its jobs */
};

/* Returns the defaults for the device's class, reduced to fit the device's limits. */
struct tuning tuning_for(const struct gpu_traits *traits);
/* Applies "NAME=VALUE[,NAME=VALUE...]", the argument of `vkmilld --tune`. */
bool tuning_override(struct tuning *tuning, const struct gpu_traits *traits, const char *settings,
                     struct error *error);
