/* What the host tells a kernel, defined once for C and GLSL. */
#ifndef SHADERS_ARGS_H
#define SHADERS_ARGS_H

#ifndef VULKAN /* glslang defines it */
#include <stdint.h>
#endif

#include "shaders/constants.h"

#define ARG_MAX_DIMS 8

/* Positions in dispatch_args.address. */
#define ARG_IN 0
#define ARG_OUT 1
#define ARG_SIDE_IN 2  /* the indices or sums that go with an earlier pass's partial results */
#define ARG_SIDE_OUT 3 /* those of this pass */
#define ARG_CARRY 4    /* what other tiles contribute: carries, look-back state or peaks */
#define ARG_MASK 5
#define ARG_ADDRESSES 6
/* Kernels that order keys have their payload at the sides, and use these. */
#define ARG_THRESHOLDS ARG_CARRY
#define ARG_COUNTS ARG_MASK
#define ARG_PARTIALS ARG_MASK /* of a reduction that finishes in one dispatch */
/* Of kernels on segments. */
#define ARG_SEGMENTS ARG_CARRY
#define ARG_TAILS ARG_SIDE_IN

/* A status word starts as 0. A kernel that fails writes (step + 1) << FAULT_BITS | fault, and
 * the job's later steps then do nothing. */
#define FAULT_BITS 8
#define FAULT_LOOK_BACK 1
#define FAULT_OUTSIDE_BINS 2
#define FAULT_NO_ROOM 3 /* for the length that the step found, which it has written all the same   \
                         */
#define FAULT_OUTSIDE_AXIS 4
#define FAULT_FIRST_OFFSET 5
#define FAULT_LAST_OFFSET 6
#define FAULT_OFFSET_ORDER 7

/* dispatch_args.flags */
#define FLAG_EXCLUSIVE 1
#define FLAG_INITIAL 2
#define FLAG_RIGHT 4 /* a search passes equal keys */
#define FLAG_MASKED_ZERO 8
#define FLAG_LOGSUMEXP 16
/* An earlier dispatch of the step looks back or checks its data, and so may have failed. */
#define FLAG_AFTER_RISK 32
/* This bit, shifted left by a position in dispatch_args.address, says that an array lies there. */
#define FLAG_HAS_ARRAY 64

/* The most that dispatch_args.zeroes may be. A small state needs no dispatch to clear it. */
#define ARG_MAX_ZEROES 8192

/* The addresses and sizes of one dispatch. */
struct dispatch_args {
    uint64_t address[ARG_ADDRESSES];
    uint64_t status; /* the address of the job's 32-bit status word */
    uint32_t step;
    uint32_t groups; /* workgroups numbered from here on do nothing */
    uint32_t flags;
    uint32_t tiles; /* along one line; or runs of them, where a workgroup takes `rounds` */
    uint32_t rounds;
    uint32_t zeroes; /* bytes of them that come with the record, at address[ARG_CARRY] */

    /* The data as [outer, extent, inner]. A line is the `extent` elements of one (outer, inner). */
    uint64_t outer;
    uint64_t extent;
    uint64_t inner;
    uint64_t inner_padded; /* lines are numbered as if inner were this */
    uint64_t lines;        /* outer * inner_padded, or one slab's share of that */
    uint64_t view_step;    /* the stride of a view along its lines, if they have one */
    uint64_t scalar;       /* the bits of an initial value, a divisor, a scale or a mask */
    uint32_t blocks;       /* workgroups that one tile of every line takes */
    uint32_t ndim;

    /* Of kernels that order keys. */
    uint32_t low_bit, high_bit; /* those still to compare */
    uint32_t sweep;             /* how many came before this one */
    uint32_t kept;              /* of each row's keys, from the first in order */

    /* The axes of a relayout, a broadcast or a view, the fastest first. A mask's three strides are
     * in out_strides. */
    uint32_t in_pack_axis;
    uint32_t in_pack_shift; /* log2 of the lanes; 0 when no axis is packed */
    uint32_t out_pack_axis;
    uint32_t out_pack_shift;
    uint64_t shape[ARG_MAX_DIMS];
    uint64_t in_strides[ARG_MAX_DIMS];
    uint64_t out_strides[ARG_MAX_DIMS];
};

/* A dispatch's constants from ID_FIRST_OF_JOB on. Only a general kernel reads them. */
struct dispatch_constants {
    uint32_t values[32];
};

/* The push constants are the addresses of two tables in device memory. gl_WorkGroupID.z picks the
 * entry of each, and x and y together number its workgroups. */
struct dispatch_tables {
    uint64_t records;
    uint64_t constants;
};

#endif
