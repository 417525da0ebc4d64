/* What the host tells a kernel, defined once for C and GLSL. */
#ifndef SHADERS_JOB_H
#define SHADERS_JOB_H

#ifndef VULKAN /* glslang defines it */
#include <stdint.h>
#endif

#include "constants.h"

#define JOB_MAX_DIMS 8

/* Positions in job_record.address. */
#define JOB_IN 0
#define JOB_OUT 1
#define JOB_SIDE_IN 2  /* the indices or sums that go with an earlier pass's partial results */
#define JOB_SIDE_OUT 3 /* those of this pass */
#define JOB_CARRY 4    /* what other tiles contribute: carries, look-back state or peaks */
#define JOB_MASK 5
#define JOB_ADDRESSES 6
/* Kernels that order keys have their payload at the sides, and use these. */
#define JOB_THRESHOLDS JOB_CARRY
#define JOB_COUNTS JOB_MASK
#define JOB_PARTIALS JOB_MASK /* of a reduction that finishes in one dispatch */
/* Of kernels on segments. */
#define JOB_SEGMENTS JOB_CARRY
#define JOB_TAILS JOB_SIDE_IN

/* A status word starts as 0. A kernel that fails writes (step + 1) << JOB_FAULT_BITS | fault, and
 * the job's later steps then do nothing. */
#define JOB_FAULT_BITS 8
#define JOB_FAULT_LOOK_BACK 1
#define JOB_FAULT_OUTSIDE_BINS 2
#define JOB_FAULT_NO_ROOM                                                                          \
    3 /* for the length that the step found, which it has written all the same */
#define JOB_FAULT_OUTSIDE_AXIS 4
#define JOB_FAULT_FIRST_OFFSET 5
#define JOB_FAULT_LAST_OFFSET 6
#define JOB_FAULT_OFFSET_ORDER 7

/* job_record.flags */
#define JOB_EXCLUSIVE 1
#define JOB_INITIAL 2
#define JOB_RIGHT 4 /* a search passes equal keys */
#define JOB_MASKED_ZERO 8
#define JOB_LOGSUMEXP 16
/* An earlier dispatch of the step looks back or checks its data, and so may have failed. */
#define JOB_AFTER_RISK 32
/* This bit, shifted left by a position in job_record.address, says that an array lies there. */
#define JOB_HAS_ARRAY 64

/* The most that job_record.zeroes may be. A small state needs no dispatch to clear it. */
#define JOB_MAX_ZEROES 8192

/* The addresses and sizes of one dispatch. */
struct job_record {
    uint64_t address[JOB_ADDRESSES];
    uint64_t status; /* the address of the job's 32-bit status word */
    uint32_t step;
    uint32_t groups; /* workgroups numbered from here on do nothing */
    uint32_t flags;
    uint32_t tiles; /* along one line; or runs of them, where a workgroup takes `rounds` */
    uint32_t rounds;
    uint32_t zeroes; /* bytes of them that come with the record, at address[JOB_CARRY] */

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
    uint64_t shape[JOB_MAX_DIMS];
    uint64_t in_strides[JOB_MAX_DIMS];
    uint64_t out_strides[JOB_MAX_DIMS];
};

/* A dispatch's constants from ID_FIRST_OF_JOB on. Only a general kernel reads them. */
struct job_constants {
    uint32_t values[32];
};

/* The push constants are the addresses of two tables in device memory. gl_WorkGroupID.z picks the
 * entry of each, and x and y together number its workgroups. */
struct job_tables {
    uint64_t records;
    uint64_t constants;
};

#endif
