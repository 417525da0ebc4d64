/* The specialisation constants' ids and values, defined once for C and GLSL. */
#ifndef SHADERS_CONSTANTS_H
#define SHADERS_CONSTANTS_H

/* The device and the shader decide these, so even a general kernel has them as constants. */
#define ID_THREADS 0
#define ID_ITEMS 1 /* that a thread holds; in a kernel of lib/tile.glsl, the most that it can */
#define ID_SUBGROUP 2
#define ID_LOCKSTEP 3 /* a subgroup's lanes are one CPU thread's vector lanes */
#define ID_NVIDIA 4   /* the driver is NVIDIA's, whose float arithmetic is known */
#define ID_WINDOW 5
#define ID_COUNT_SLOTS 6
#define ID_GENERAL_THREADS 7 /* ID_THREADS of the general form, which may be more */

/* The rest follow the job. A general kernel reads them from its dispatch_constants. */
#define ID_FIRST_OF_JOB 8

/* The tile's geometry: see lib/tile.glsl. */
#define ID_TILE_THREADS 8
#define ID_ACROSS 9
#define ID_TEAM 10
#define ID_CHUNKS 11
#define ID_CHUNK 12
#define ID_LINES 13
#define ID_REVERSE 14
#define ID_SLABS 15
#define ID_ADJACENT 16
#define ID_VIEW_AXES 17 /* of an input that is not dense: see lib/view.glsl */
#define ID_VIEW_STEPS 18
#define ID_STAGE 19

#define ID_IN_TYPE 20
#define ID_OUT_TYPE 21
#define ID_FOLD 22
#define ID_MEAN 23
#define ID_PASS 24
#define ID_MASK_TYPE 25
#define ID_LOG 26
#define ID_ROUGH_EXP 27 /* f32's exp is enough, though the kernel works in f64 */
#define ID_SPINS 28

/* Of the kernels that order keys: see lib/keys.glsl. */
#define ID_PAYLOAD_TYPE 29
#define ID_COUNTING 30
#define ID_PLACES 31
#define ID_COPIES 32
#define ID_SELECTING 33

#define ID_COUNT 34

/* Kernels that have no use for those on the right give their ids other meanings. */
#define ID_SECOND_TYPE ID_MASK_TYPE /* of the second input */
#define ID_WORK_TYPE ID_PAYLOAD_TYPE
#define ID_MODE ID_SELECTING

/* As vkm_dtype. */
#define TYPE_NONE 0
#define TYPE_U32 1
#define TYPE_I32 2
#define TYPE_U64 3
#define TYPE_I64 4
#define TYPE_F16 5
#define TYPE_F32 6
#define TYPE_F64 7
#define TYPE_U8 8
#define TYPE_I8 9
#define TYPE_U16 10
#define TYPE_I16 11
#define TYPE_BF16 12
/* A partial product, which only kernels see: lib/scaled.glsl. */
#define TYPE_SCALED 15
#define SCALED_BYTES 16

/* As enum fold. */
#define OP_SUM 0
#define OP_PROD 1
#define OP_MIN 2
#define OP_MAX 3
#define OP_ARGMIN 5
#define OP_ARGMAX 6

/* How a tile learns of the rest of its line. */
#define PASS_PLAIN 0     /* it needs nothing */
#define PASS_CARRIED 1   /* from an earlier dispatch */
#define PASS_LOOK_BACK 2 /* from the workgroups before it in this dispatch */
#define PASS_ROUNDS 3    /* it folds several of them itself */
#define PASS_TOTALS 4    /* it does not, and gives its total to a later dispatch */

/* Which part of a reduction's first pass a dispatch does: see reduce/stages.glsl. */
#define STAGE_BOTH 0
#define STAGE_THREADS 1
#define STAGE_TEAMS 2

/* How the elements of a view's lines lie. */
#define STEPS_UNEVEN 0 /* A line runs along several of the view's axes. */
#define STEPS_OF_ONE 1
#define STEPS_EVEN 2 /* dispatch_args.view_step apart */

/* The most lines that a thread of a tiled kernel takes at once. */
#define MOST_LINES 8

/* A radix pass orders keys by one digit, which has DIGITS values. */
#define DIGIT_BITS 8
#define DIGITS 256
/* A sweep's look-back keeps a place in the row in this many bits. */
#define SWEEP_COUNT_BITS 30

/* What sort/count.comp counts. */
#define COUNT_ROWS 0       /* it adds to each row's counts */
#define COUNT_TILES 1      /* it writes each tile's */
#define COUNT_CANDIDATES 2 /* it adds the keys that tie with the row's threshold so far */

/* What topk/select.comp does. */
#define SELECT_TILES 0 /* it finds each tile's threshold, and writes the keys that pass */
#define SELECT_TALLY 1 /* it counts each tile's keys ahead of the row's threshold, and at it */
#define SELECT_ROWS 2  /* it writes those, given the tallies of the tiles before */
#define THRESHOLD_BYTES 16

/* As enum map_op. */
#define MODE_ADD 0
#define MODE_SUB 1
#define MODE_MUL 2
#define MODE_DIV 3
#define MODE_EXP 4
#define MODE_LT 5
#define MODE_LE 6
#define MODE_GT 7
#define MODE_GE 8
#define MODE_EQ 9
#define MODE_NE 10
#define MODE_AND 11
#define MODE_OR 12

/* What compact/mark.comp marks. */
#define MARK_NOT_ZERO 0
#define MARK_RUNS 1 /* the first key of each run, and the place after the last */

/* What a kernel that folds segments does: see segments/carries.glsl. */
#define SEGMENT_TAILS 0
#define SEGMENT_CARRIES 1
#define SEGMENT_ENDS 2     /* it writes a result for each segment */
#define SEGMENT_ELEMENTS 3 /* and for each element */
#define SEGMENT_HEADS 4
#define TAIL_BYTES 64
#define STRETCH_ROWS 32

/* A subgroup sorts segments of up to this many keys, and no more than it has lanes. */
#define TINY_KEYS 16

/* What segments/long_tiles.comp does. */
#define LONG_COUNT 0
#define LONG_DESCRIBE 1
#define LONG_TILE_BYTES 16

/* Bins that a workgroup counts in shared memory. */
#define HISTOGRAM_COUNTERS 4096

/* Elements that one thread of a relayout moves. */
#define RELAYOUT_ITEMS 4

#endif
