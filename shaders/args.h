/* The arguments that the host gives a kernel, shared by C and GLSL.
 *
 * All kernels take the same struct, which is small because the host writes it for every dispatch.
 * A kernel that needs a parameter of its own names a field that it has no other use for, in an
 * args.h beside it. After `#define SORTED_LENGTH inner`, both the plan and the shader say
 * `args.SORTED_LENGTH`. Address slots, constants' ids, flags and faults are named in the same way.
 * Those headers hold only macros, so they need no include guards. */
#ifndef SHADERS_ARGS_H
#define SHADERS_ARGS_H

#ifndef VULKAN /* glslang defines it */
#include <stdint.h>
#endif

#include "shaders/constants.h"

#define ARG_MAX_DIMS 8

/* The slots of dispatch_args.address. */
#define ARG_IN 0
#define ARG_OUT 1
#define ARG_SIDE_IN 2  /* a second array to read */
#define ARG_SIDE_OUT 3 /* a second array to write */
#define ARG_CARRY 4    /* what other tiles contribute, such as carries or look-back state */
#define ARG_EXTRA 5
#define ARG_ADDRESSES 6

/* A job's status word starts as 0. A kernel that fails writes (step + 1) << FAULT_BITS | fault, and
 * the job's later steps then do nothing. An operation may use any other value for its own fault. */
#define FAULT_BITS 8
#define FAULT_LOOK_BACK 1 /* A wait for another workgroup timed out. */
/* The output is too short. The step has still written the true length. */
#define FAULT_OUTPUT_TOO_SHORT 3
#define FAULT_FIRST_OFFSET 5 /* These three report wrong offsets of segments. */
#define FAULT_LAST_OFFSET 6
#define FAULT_OFFSET_ORDER 7

/* These are flags for dispatch_args.flags. The values 1 to 16 are each kernel's own. Before a
 * kernel gives a field a name of its own, see shaders/lib/args.h for the fields that shared code
 * takes. */
/* An earlier dispatch of the same step may have reported a fault. */
#define FLAG_MAY_FOLLOW_FAULT 32
#define FLAG_HAS_ARRAY 64 /* Shifted left by a slot, it says that the slot holds an array. */

/* The limit of dispatch_args.zeroed_bytes. State that fits needs no dispatch to clear it. */
#define ARG_MAX_ZEROES 8192

/* The addresses and sizes of one dispatch. */
struct dispatch_args {
    uint64_t address[ARG_ADDRESSES];
    uint64_t status; /* the address of the job's 32-bit status word */
    uint32_t step;   /* the index of the dispatch's step in its job */
    uint32_t groups; /* Workgroups numbered from here on do nothing. */
    uint32_t flags;
    uint32_t tiles;        /* the workgroups along one line */
    uint32_t rounds;       /* the tiles that each of them takes, in a kernel that takes several */
    uint32_t zeroed_bytes; /* The host provides this many at address[ARG_CARRY]. */
    /* Unless it is 0, only this many workgroups load at once: see shaders/lib/stagger.glsl. They
     * count themselves in the next field, which starts as 0 in each submission. */
    uint32_t loading_groups, loaded_groups;

    /* The data is [outer, extent, inner]. A line is the `extent` elements of one (outer, inner). */
    uint64_t outer;
    uint64_t extent;
    uint64_t inner;
    uint64_t inner_padded; /* Lines are numbered as if `inner` were this. */
    uint64_t lines;        /* outer * inner_padded, or one slab's share of that */
    uint64_t view_step;    /* the stride of a strided input along its lines, if it is even */
    uint64_t scalar;       /* a value that each kernel names for itself */
    uint32_t blocks;       /* the workgroups that it takes to cover one tile of every line */
    uint32_t ndim;

    /* These are for kernels that order keys. */
    uint32_t low_bit, high_bit; /* the bits of each key that are still to be compared */
    uint32_t sweep;             /* the number of radix passes before this one */
    uint32_t kept;              /* the keys to write of each row, from the first in order */

    /* These are the axes of a relayout, a broadcast or a strided input, the fastest first. */
    uint32_t in_pack_axis;
    uint32_t in_pack_shift; /* log2 of pack_lanes, or 0 if no axis is packed */
    uint32_t out_pack_axis;
    uint32_t out_pack_shift;
    uint64_t shape[ARG_MAX_DIMS];
    uint64_t in_strides[ARG_MAX_DIMS];
    uint64_t out_strides[ARG_MAX_DIMS];
};

/* A dispatch's constants from ID_FIRST_PLANNED on. Only a general kernel reads them. */
struct dispatch_constants {
    uint32_t values[32];
};

/* The push constants: the addresses of tables of dispatch_args, of dispatch_constants and of
 * expression_args. gl_WorkGroupID.z picks the entry of each, and x numbers its workgroups
 * from `first_group` on. */
struct dispatch_tables {
    uint64_t args;
    uint64_t constants;
    uint64_t expressions;
    uint64_t first_group;
};

#endif
