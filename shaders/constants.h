/* The ids and values of the specialisation constants, shared by C and GLSL. */
#ifndef SHADERS_CONSTANTS_H
#define SHADERS_CONSTANTS_H

/* The device and the shader decide these, so they are constants even in a general kernel. */
#define ID_THREADS 0
#define ID_ITEMS                                                                                   \
    1 /* the elements that a thread holds; with lib/tile.glsl, the most that it can                \
       */
#define ID_SUBGROUP 2
#define ID_LOCKSTEP 3 /* A subgroup is one CPU thread, whose invocations run in lockstep. */
#define ID_NVIDIA 4   /* The driver is NVIDIA's, whose float arithmetic is known. */
#define ID_WINDOW 5
#define ID_COUNT_SLOTS 6
#define ID_GENERAL_THREADS 7 /* ID_THREADS of the general form, which may be larger */

/* The plan chooses the rest. A general kernel reads them from its dispatch_constants. */
#define ID_FIRST_PLANNED 8

/* These give a tile's geometry: see lib/tile.glsl. */
#define ID_TILE_THREADS 8
#define ID_ACROSS 9
#define ID_TEAM 10
#define ID_CHUNKS 11
#define ID_CHUNK 12
#define ID_LINES 13
#define ID_REVERSE 14
#define ID_SLABS 15
#define ID_ADJACENT 16
#define ID_VIEW_AXES 17 /* the axes of a strided input: see lib/view.glsl */
#define ID_VIEW_STEPS 18
#define ID_STAGE 19

#define ID_IN_TYPE 20
#define ID_OUT_TYPE 21
#define ID_FOLD 22
#define ID_MEAN 23
#define ID_PASS 24
#define ID_MASK_TYPE 25
#define ID_LOG 26
#define ID_ROUGH_EXP 27 /* f32's exp() is accurate enough, though the kernel works in f64. */
#define ID_SPINS 28
#define ID_PAYLOAD_TYPE 29
#define ID_COUNTING 30
#define ID_PLACES 31
#define ID_COPIES 32
#define ID_MODE 33 /* which of its tasks a kernel does; its args.h has the values */
#define ID_COUNT 34
/* The constants from here on hold an expression's code: see expressions/args.h. */
#define ID_CODE ID_COUNT

/* Element types have the values of vkm_dtype. */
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
#define TYPE_SCALED 15 /* a partial product, which only kernels see: see lib/scaled.glsl */
#define SCALED_BYTES 16

/* The values of ID_FOLD equal those of enum fold. */
#define OP_SUM 0
#define OP_PROD 1
#define OP_MIN 2
#define OP_MAX 3
#define OP_ARGMIN 5
#define OP_ARGMAX 6

/* ID_PASS says how a tile is joined to the other tiles of its line. */
#define PASS_PLAIN 0     /* The tile needs nothing from the others. */
#define PASS_CARRIED 1   /* An earlier dispatch has computed the tile's carry. */
#define PASS_LOOK_BACK 2 /* The carry comes from earlier workgroups of the same dispatch. */
#define PASS_ROUNDS 3    /* The workgroup folds several tiles, one in each round. */
#define PASS_TOTALS 4    /* The workgroup only writes the tile's total, for a later dispatch. */

/* ID_VIEW_STEPS says how the elements of a strided input's lines are spaced. */
#define STEPS_UNEVEN 0 /* A line runs along several of the input's axes. */
#define STEPS_OF_ONE 1
#define STEPS_EVEN 2 /* The elements are dispatch_args.view_step apart. */

/* The most lines that a thread of a tiled kernel takes at once. */
#define MAX_LINES 8

#endif
