/* One operation with its inputs' types and shapes and its options, as plain data.
 *
 * The model is the tests' own reading of docs/user/operations.md. It calls none of the product's
 * checks or planners, so that they cannot be wrong together. Start here, then read:
 *
 *   operators.h  the operators of map
 *   model.h      the types and shapes that follow from an op
 *   step.h       an op as a step for libvkmill
 *   reference.h  whether a result is right
 *   large/       the same for arrays that are too large to copy to the host
 *   ops/         each operation's own rules, in the form that rules.h gives
 */
#pragma once

#include "tests/model/operators.h"
#include "tests/model/shape.h"

enum op_kind {
    SCAN,
    REDUCE,
    SOFTMAX,
    SORT_OFFSET,
    COPY,
    SORT,
    TOPK,
    HISTOGRAM,
    GATHER,
    MAP,
    COMPACT,
    RUNS,
    SEARCHSORTED,
    WHERE,
    ARANGE,
    FILL,
    SCATTER,
    OP_KINDS
};

/* The `op` option of scan and reduce. A scan takes only the first SCAN_FOLDS. */
enum fold { SUM, PROD, MIN, MAX, MEAN, ARGMIN, ARGMAX, LOGSUMEXP, FOLDS, SCAN_FOLDS = MEAN };
/* The `op` option of scatter. */
enum scatter { ASSIGN, ACCUMULATE, KEEP_LEAST, KEEP_GREATEST, SCATTERS };

enum input { INPUT_X, INPUT_SECOND, INPUT_SEGMENTS, INPUT_THIRD, INPUTS };
/* OUT is the only output of most operations, and the keys of sort and topk. COUNTS is scatter's. */
enum output { OUT, INDICES, MOVED_VALUES, OUTPUTS, COUNTS = INDICES };

/* An input's type and shape. An input that the op lacks has VKM_NO_DTYPE. */
struct operand {
    vkm_dtype dtype;
    struct shape shape;
};

/* The bits of a key from `low` up to, but not including, `high`. */
struct bits {
    unsigned low, high;
};

/* A field that is zero leaves its option out, unless its comment or a `has_` field says more. */
struct op {
    real initial;
    /* This stands for an absent b of map or where, or absent values of scatter, even when it is
     * zero. It is also fill's value and arange's start. */
    real scalar;
    real step; /* of arange, which always has this option */
    double temperature;
    uint64_t k; /* topk always has this option */
    uint64_t bins, tile;

    enum op_kind kind;
    vkm_dtype dtype;    /* of the first input, which is called x here */
    struct shape shape; /* of x, or of the result if there is no input */
    /* The mask, values, indices, queries, map's b or where's a. A sort's values take x's shape. */
    struct operand second;
    struct operand third;    /* where's b, or scatter's values */
    struct operand segments; /* the offsets */

    vkm_dtype out_dtype;
    enum fold fold;
    enum map map;
    enum scatter scatter;
    struct bits bits;
    int axis;
    bool has_axis, has_initial, exclusive, reverse, keepdims, log, masked_zero, right;
    bool float_scalar; /* `scalar` and `step` are sent as floats, even if they are whole */
    bool descending;   /* a topk without this takes the smallest keys */
    bool indices;      /* a sort or topk has the output INDICES */
    bool without_keys; /* a sort or topk lacks the output OUT */
    bool counts;       /* a scatter has the output COUNTS */
};

static inline bool op_sorts(const struct op *op) {
    return op->kind == SORT || op->kind == TOPK;
}

static inline bool op_takes_keys(const struct op *op) {
    return op_sorts(op) || op->kind == HISTOGRAM;
}

static inline bool op_is_min_or_max(const struct op *op) {
    return op->fold == MIN || op->fold == MAX;
}

static inline bool op_is_argmin_or_argmax(const struct op *op) {
    return op->fold == ARGMIN || op->fold == ARGMAX;
}

/* True if the result is a float whatever the input's type. */
static inline bool op_gives_float(const struct op *op) {
    return op->kind == SOFTMAX || op->fold == MEAN || op->fold == LOGSUMEXP;
}

static inline bool op_has_scalar(const struct op *op) {
    if (op->kind == WHERE || op->kind == SCATTER)
        return !op->third.dtype;
    return op->kind == MAP && !operators[op->map].unary && !op->second.dtype;
}

/* Returns the op's axis as counted from the start, or the last axis if it has none. */
static inline int op_axis(const struct op *op) {
    int axis = op->has_axis ? op->axis : -1;
    return axis < 0 ? axis + (int)op->shape.ndim : axis;
}

/* Returns the output whose type `out_dtype` sets. */
static inline enum output op_main_output(const struct op *op) {
    return op->indices ? INDICES : OUT;
}

/* Returns the op that a segmented op performs on one segment of this length. */
static inline struct op op_on_segment(const struct op *op, uint64_t length) {
    struct op vector = *op;
    vector.segments.dtype = VKM_NO_DTYPE;
    vector.shape = SHAPE(length);
    return vector;
}
