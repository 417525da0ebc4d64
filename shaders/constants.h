/* The specialisation constants' ids and values, defined once for C and GLSL. */
#ifndef SHADERS_CONSTANTS_H
#define SHADERS_CONSTANTS_H

/* The tile's geometry: see lib/tile.glsl. */
#define ID_THREADS 0
#define ID_SUBGROUP 1
#define ID_ACROSS 2
#define ID_TEAM 3
#define ID_CHUNKS 4
#define ID_CHUNK 5
#define ID_LINES 6
#define ID_REVERSE 7

#define ID_IN_TYPE 8
#define ID_OUT_TYPE 9
#define ID_NATIVE_HALF 10 /* the driver's f16 conversions round to nearest and keep denormals */
#define ID_FOLD 11
#define ID_PASS 12
#define ID_MASK_TYPE 13
#define ID_LOG 14
#define ID_ROUGH_EXP 15 /* f32's exp is enough, though the kernel works in f64 */
#define ID_SPINS 16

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

/* Elements that one thread of a relayout moves. */
#define RELAYOUT_ITEMS 4

#endif
