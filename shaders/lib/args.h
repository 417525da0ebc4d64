/* The parameters that the shared GLSL in shaders/ reads. shaders/args.h explains the form. */
#include "shaders/args.h"

/* broadcast.glsl reads a second input beside the one at ARG_IN. */
#define ARG_SECOND ARG_SIDE_IN
#define ID_SECOND_TYPE ID_MASK_TYPE
#define SECOND_STRIDES out_strides
#define FASTER_AXES ndim /* the number of axes before the slowest */

/* keys.glsl orders rows of keys, and payload.glsl moves a payload with each key. */
#define KEY_FLIP scalar /* bits to invert in each key: an integer's sign, and all if descending */
#define ARG_PAYLOAD_IN ARG_SIDE_IN
#define ARG_PAYLOAD_OUT ARG_SIDE_OUT
#define ARG_COUNTS ARG_EXTRA     /* a histogram of digits */
#define ARG_THRESHOLDS ARG_CARRY /* see threshold.glsl */
#define THRESHOLD_BYTES 16
#define DIGIT_BITS 8 /* A radix pass orders keys by one digit, which has DIGITS values. */
#define DIGITS 256

/* compare.glsl compares in this type. */
#define ID_WORK_TYPE ID_PAYLOAD_TYPE

/* Scans take these, with or without segments. */
#define INITIAL_VALUE scalar /* its bits, if FLAG_INITIAL is set */
#define FLAG_EXCLUSIVE 1
#define FLAG_INITIAL 2
