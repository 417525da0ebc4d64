/* One job, described as plain data, and what docs/user/operations.md says follows from it. */
#ifndef CONFORMANCE_SPEC_H
#define CONFORMANCE_SPEC_H

#include <stdio.h>

#include "number.h"

enum operation {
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
    SEARCHSORTED
};
/* Those from LT on give a truth value. */
enum map { ADD, SUB, MUL, DIV, EXP, LT, LE, GT, GE, EQ, NE, AND, OR, MAPS };
enum fold { SUM, PROD, MIN, MAX, MEAN, ARGMIN, ARGMAX, LOGSUMEXP, FOLDS, SCAN_FOLDS = MEAN };

enum data {
    PLAIN,   /* random, and suited to the fold so that no element's effect is lost */
    WHOLE,   /* small integers: sums are exact in any order, and extremes are tied */
    SPECIAL, /* plain, with a few NaNs, infinities, zeros or ends of the type */
    EXTREME, /* huge logits, mixed magnitudes, or only zeros and denormals */
    DATA_KINDS,
    GIVEN = DATA_KINDS, /* the spec's own values */
    LATE_TIES,          /* from somewhere near the middle on, many elements tie for the extreme */
    LATE_NANS,          /* the same with NaNs, after an infinity */
    LATE_PEAK,          /* rising logits; some lines have stretches of -inf, or a late +inf */
    STALLING /* most terms are zero, or too small to move their sum by more than a few roundings */
};

/* What all but the folds and copy take in place of a kind of data. */
enum pattern {
    RANDOM, /* every bit */
    RISING, /* sorted, with ties */
    FALLING,
    EQUAL,    /* though not always in their bits */
    FEW,      /* from two to five values */
    TIED,     /* each value about four times */
    ONE_BYTE, /* the other bytes are the same in every key */
    SKEWED,   /* most bits are clear, so some digits are far more common than others */
    CENTRED,  /* small numbers of both signs, like logits */
    ENDS,     /* of the type; zeros, infinities, NaNs and denormals */
    PATTERNS
};

/* How a vector falls into segments. */
enum cut {
    EVEN,
    NEARLY_EVEN, /* each offset is up to one from an even cut's */
    ANYWHERE,
    POWER_LAW,
    EMPTY_START, /* nine in ten are empty, all in a row */
    EMPTY_MIDDLE,
    EMPTY_END,
    LONG_AND_SHORT, /* one in eight is long, and the others have up to three elements */
    CUTS
};

/* Which elements a compaction keeps, or start a run. */
enum density { HALF, NO_ELEMENT, EVERY_ELEMENT, RARE, NEARLY_ALL, BANDS, ONLY_LAST, DENSITIES };

/* Of an output whose length depends on the data. */
enum room { MOST_ROOM, EXACT_ROOM, SPARE_ROOM, ROOMS };

/* What is wrong with the inputs. All but the last must fail the job. */
enum flaw {
    SOUND,
    LATE_START, /* of the offsets */
    FALLS,
    EARLY_END,
    LATE_END,
    NO_OFFSETS,
    NEGATIVE,  /* an offset, or an index that counts back past the start */
    JUST_PAST, /* this and the next two: an offset or an index is too large */
    HIGH_WORD, /* by 2^32 */
    ALL_ONES,  /* of an unsigned type */
    NO_ROOM,   /* for the last element */
    UNSORTED
};

/* OUT is the only output of most operations, and the keys of sort and topk. */
enum output { OUT, INDICES, MOVED_VALUES, OUTPUTS };

enum layout {
    DENSE,
    GAPS,     /* C order, with unused elements between steps */
    PERMUTED, /* axes in another order */
    PACKED4,  /* lanes last, by the default strides */
    PACKED8,
    IMAGE4, /* lanes last, and the packed axis inside the next one */
    IMAGE8,
    BROADCAST, /* one stride is 0; for inputs only */
    LAYOUTS,
    SPREAD = LAYOUTS /* gaps so wide that the bytes outgrow a message */
};

/* nng has no shared buffers, so there a resident one stands in. */
enum memory { ORDINARY, RESIDENT, SHARED, MEMORIES };

/* Where a tensor's elements lie. */
struct place {
    enum layout layout;
    enum memory memory;
    unsigned skew; /* elements past an aligned address */
};

struct shape {
    uint32_t ndim;
    uint64_t dims[VKM_MAX_DIMS];
};

#define SHAPE(...) ((struct shape){COUNT(((uint64_t[]){__VA_ARGS__})), {__VA_ARGS__}})

/* A tensor's last values in C order. The first of them also fills all that comes before. */
struct values {
    unsigned count;
    real items[5];
};

#define VALUES(...) ((struct values){COUNT(((real[]){__VA_ARGS__})), {__VA_ARGS__}})

/* From bit `low` up to, not including, bit `high`. Zeroes leave the option out. */
struct bits {
    unsigned low, high;
};

/* An input that a job lacks has no type. */
struct operand {
    vkm_dtype dtype;
    struct shape shape;
    struct place place;
};

struct spec {
    struct values given, answer; /* the answer is known to only a few cases */
    real initial;
    double temperature; /* 0 leaves the option out */
    uint64_t seed;      /* of the data and of the layouts' details */
    struct shape shape, mask_shape;
    enum operation operation;
    enum fold fold;
    vkm_dtype dtype, out_dtype, mask_dtype; /* the last two may be VKM_NO_DTYPE */
    int axis;
    bool has_axis, has_initial, exclusive, reverse, keepdims, log, masked_zero, in_place;
    enum data data;
    struct place x, mask, out;

    /* Of sort, topk and histogram. `in_place` puts the keys, or else the indices, over `x`. */
    real stray;             /* if not 0, one element has this value, which is outside the bins */
    uint64_t k, bins, tile; /* 0 leaves the last two out */
    struct bits bits;
    enum pattern pattern;
    vkm_dtype values_dtype; /* may be VKM_NO_DTYPE */
    bool descending, indices, without_keys, values_in_place;
    struct place indices_out, values, values_out;

    struct operand segments;
    struct operand second; /* gather's indices, map's b, compact's mask, or the queries */
    real scalar;           /* map's, if it has no `second` and is not exp */
    enum cut cut;
    enum map map;
    enum density density;
    enum room room;
    enum flaw flaw;
    bool float_scalar, right;
    bool keys_apart; /* `in_place` puts the indices over `x` although there are keys */

    const char *title; /* of a linked chain's steps */
};

/* The input as [outer, length, inner], folded along the middle. */
struct lines {
    uint64_t outer, length, inner;
};

enum { MAX_OPTIONS = 10 };

/* The options of a step. It points into itself, so it must not move. */
struct option_list {
    vkm_arg args[MAX_OPTIONS];
    size_t count;
    char bits[24];
};

extern const char *const operation_names[];

real values_at(const struct values *values, uint64_t index, uint64_t count);
/* The index of a line's first element. */
uint64_t line_start(struct lines lines, uint64_t line);
uint64_t shape_count(const struct shape *shape);
bool same_shape(const struct shape *a, const struct shape *b);
/* Which element of the shape `own` stands at an index of a shape that it broadcasts to. */
uint64_t broadcast_index(const struct shape *own, const struct shape *whole, uint64_t index);
/* A dense tensor that lies nowhere yet. */
vkm_tensor shape_tensor(const struct shape *shape, vkm_dtype type);

/* Whether the result is indices; a float whatever the input; one of the input's values. */
bool spec_gives_index(const struct spec *spec);
bool spec_gives_float(const struct spec *spec);
bool spec_selects(const struct spec *spec);
/* Whether it is a sort or a topk; one of those or a histogram. */
bool spec_sorts(const struct spec *spec);
bool spec_takes_keys(const struct spec *spec);
/* Whether it is gather or a later operation; one whose length depends on the data. */
bool spec_is_selection(const struct spec *spec);
bool spec_finds_length(const struct spec *spec);
bool spec_has_scalar(const struct spec *spec);

/* The names of the first input and of the mask, values or `second`, if the job has one. */
const char *spec_input_name(const struct spec *spec);
const char *spec_second_name(const struct spec *spec);

/* The output that `out_dtype` bears on, and its type. */
enum output spec_main_output(const struct spec *spec);
vkm_dtype spec_result_type(const struct spec *spec);
/* VKM_NO_DTYPE for an output that the job lacks. */
vkm_dtype spec_output_type(const struct spec *spec, enum output output);
const char *spec_output_name(const struct spec *spec, enum output output);
struct place spec_output_place(const struct spec *spec, enum output output);
/* Whether indices and counts, if the job gives any, have a type that they may have. */
bool spec_counts_fit(const struct spec *spec);
/* Whether the output that may lie on `x` has elements of its size, and the job is no reduction. */
bool spec_fits_in_place(const struct spec *spec);
/* Whether the output lies on an input. */
bool spec_overwrites(const struct spec *spec, enum output output);
/* The type in which the arithmetic runs, so never f16 or bf16. */
vkm_dtype spec_working_type(const struct spec *spec);
uint64_t spec_bins(const struct spec *spec);
/* That of every output, or the most that it can be. */
struct shape spec_result_shape(const struct spec *spec);
struct lines spec_lines(const struct spec *spec);
/* Whether the daemon must refuse the job for a flaw, for folding an empty axis, or for a value
 * outside the bins. */
bool spec_is_refused(const struct spec *spec);
void spec_options(const struct spec *spec, struct option_list *options);
void spec_print(const struct spec *spec, FILE *file);

#endif
