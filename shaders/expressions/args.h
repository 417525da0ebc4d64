/* An expression as a kernel gets it, shared by C and GLSL. evaluate.glsl runs it.
 *
 * An expression reads a few arrays, its sources, and has a list of instructions. Each source and
 * each instruction has a slot that holds its value: first the sources, then the instructions. */
#ifndef SHADERS_EXPRESSIONS_ARGS_H
#define SHADERS_EXPRESSIONS_ARGS_H

#include "shaders/args.h"

#define MAX_SOURCES 6
#define MAX_SCALARS 12
#define MAX_INSTRUCTIONS 24
/* A specialised kernel computes up to this many of a thread's items together. */
#define MAX_BATCH 8

/* The words of the code. A specialised kernel has them as its constants from ID_CODE on. */
#define CODE_HEADER 0
#define CODE_SOURCES 1      /* two words, with a byte for each source */
#define CODE_INSTRUCTIONS 3 /* a word for each instruction */
#define CODE_WORDS 28

/* Each field of a word is named by its lowest bit, and has FIELD_BITS bits. A type has 4. */
#define FIELD_BITS 5
#define FIELD(word, first) ((word) >> (first) & ((1U << FIELD_BITS) - 1))
#define TYPE_FIELD(word, first) ((word) >> (first)&15U)

#define HEADER_SOURCES 0 /* the number of sources */
#define HEADER_LENGTH 5  /* the number of instructions */
#define HEADER_RESULT 10 /* the slot of the result */
#define HEADER_AXES 15
/* Each aligned run of this many positions lies within the fastest axis, and is aligned in every
 * source of SPACING_ONE. */
#define HEADER_RUN 20
#define HEADER_LONG 25 /* 1 if a position may need more than 32 bits */

/* A source's byte has its type, and from SOURCE_SPACING on how its elements are spaced. A source of
 * TYPE_NONE has no memory, and each element's value is its own address. */
#define SOURCE_SPACING 4
#define SPACING_DENSE 0 /* The source has the layout of the expression's result. */
#define SPACING_ZERO 1  /* The other three give the stride along the fastest axis. */
#define SPACING_ONE 2
#define SPACING_ANY 3

#define INSTRUCTION_A 0 /* the slots of three operands; OPERATOR_SCALAR has its scalar's index */
#define INSTRUCTION_B 5
#define INSTRUCTION_C 10
#define INSTRUCTION_A_TYPE 15
#define INSTRUCTION_B_TYPE 19 /* for OPERATOR_CONVERT, the result's type */
#define INSTRUCTION_OPERATOR 23

/* operators.glsl defines what each operator does. Those that share a routine are neighbours.
 * The slowest come last, from OPERATOR_POW on: see expression_is_costly(). */
#define OPERATOR_SCALAR 0
#define OPERATOR_CONVERT 1
#define OPERATOR_SELECT 2
#define OPERATOR_ADD 3
#define OPERATOR_SUB 4
#define OPERATOR_MUL 5
#define OPERATOR_DIV 6
#define OPERATOR_EXP 7
#define OPERATOR_LT 8
#define OPERATOR_LE 9
#define OPERATOR_GT 10
#define OPERATOR_GE 11
#define OPERATOR_EQ 12
#define OPERATOR_NE 13
#define OPERATOR_AND 14
#define OPERATOR_OR 15
#define OPERATOR_XOR 16
#define OPERATOR_NOT 17
#define OPERATOR_MIN 18
#define OPERATOR_MAX 19
#define OPERATOR_BITAND 20
#define OPERATOR_BITOR 21
#define OPERATOR_BITXOR 22
#define OPERATOR_BITNOT 23
#define OPERATOR_SHL 24
#define OPERATOR_SHR 25
#define OPERATOR_NEG 26
#define OPERATOR_ABS 27
#define OPERATOR_SIGN 28
#define OPERATOR_ISNAN 29
#define OPERATOR_ISINF 30
#define OPERATOR_ISFINITE 31
#define OPERATOR_FLOOR 32
#define OPERATOR_CEIL 33
#define OPERATOR_TRUNC 34
#define OPERATOR_RINT 35
#define OPERATOR_SQRT 36
#define OPERATOR_POW 37
#define OPERATOR_FLOORDIV 38
#define OPERATOR_MOD 39
#define OPERATOR_LOG 40
#define OPERATOR_LOG2 41
#define OPERATOR_LOG10 42
#define OPERATOR_LOG1P 43
#define OPERATOR_EXPM1 44
#define OPERATOR_TANH 45

/* A position in the result is divided by each axis's extent in turn, the fastest first. A source's
 * element lies at the sum of each dividend times its step, in wrapping arithmetic. */
struct expression_axis {
    uint64_t extent;
    uint64_t reciprocal;         /* 2^64 / extent, rounded up */
    uint64_t steps[MAX_SOURCES]; /* in bytes */
};

#ifdef VULKAN
#define EXPRESSION_AXIS expression_axis
#else
#define EXPRESSION_AXIS struct expression_axis
#endif

struct expression_args {
    uint64_t address[MAX_SOURCES];
    uint64_t scalars[MAX_SCALARS];
    uint64_t all_ones; /* a value that no compiler knows: see evaluate.glsl */
    uint32_t code[CODE_WORDS];
    EXPRESSION_AXIS axes[ARG_MAX_DIMS]; /* The host writes only those that are in use. */
};

#endif
