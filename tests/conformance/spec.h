/* One job of a conformance case, as plain data: the model's op, the data to run it on, and where
 * each tensor lies. A case's name is its spec in words. */
#pragma once

#include <stdio.h>

#include "tests/model/model.h"

/* The kinds of data for the folds and copy. */
enum data {
    PLAIN,   /* random, and suited to the fold so that no element's effect is lost */
    WHOLE,   /* small integers: sums are exact in any order, and extremes are tied */
    SPECIAL, /* plain, with a few NaNs, infinities, zeros or ends of the type */
    EXTREME, /* huge logits, mixed magnitudes, or only zeros and denormals */
    DATA_KINDS,
    GIVEN = DATA_KINDS, /* the spec's own values, for any operation */
    LATE_TIES,          /* from somewhere near the middle on, many elements tie for the extreme */
    LATE_NANS,          /* the same with NaNs, after an infinity */
    LATE_PEAK,          /* rising logits; some lines have stretches of -inf, or a late +inf */
    STALLING /* most terms are zero, or too small to move their sum by more than a few roundings */
};

/* The kinds of data for every other operation. */
enum pattern {
    RANDOM, /* every bit is random */
    RISING, /* sorted, with ties */
    FALLING,
    EQUAL,    /* all keys compare equal, though their bits may differ */
    FEW,      /* from two to five values */
    TIED,     /* each value comes about four times */
    ONE_BYTE, /* the keys differ in only one byte */
    SKEWED,   /* most bits are clear, so some digits are far more common than others */
    CENTRED,  /* small numbers of both signs, like logits */
    ENDS,     /* the ends of the type, and zeros, infinities, NaNs and denormals */
    PATTERNS,
    OPERANDS = PATTERNS /* for map only: where its operators are hardest to get right */
};

/* How a vector is divided into segments. */
enum segmentation {
    EVEN,
    NEARLY_EVEN, /* each offset is up to one more than an even division's */
    ANYWHERE,
    POWER_LAW,
    EMPTY_START, /* in these three, nine segments in ten are empty, all in a row */
    EMPTY_MIDDLE,
    EMPTY_END,
    LONG_AND_SHORT, /* one in eight is long, and the others have up to three elements */
    SEGMENTATIONS
};

/* Which elements a compaction keeps, or start a run. */
enum density { HALF, NO_ELEMENT, EVERY_ELEMENT, RARE, NEARLY_ALL, BANDS, ONLY_LAST, DENSITIES };

/* How long an output is made when its result's length depends on the data. */
enum capacity { MAX_CAPACITY, EXACT_CAPACITY, EXTRA_CAPACITY, CAPACITIES };

/* What is wrong with the inputs. Every flaw but UNSORTED must fail the job. */
enum flaw {
    NO_FLAW,
    LATE_START, /* the first offset is not 0 */
    DECREASING, /* an offset is less than the one before it */
    EARLY_END,  /* the last offset is less than the length */
    LATE_END,   /* the last offset is more than the length */
    NO_OFFSETS,
    NEGATIVE,         /* an offset is negative, or an index counts back past the start */
    JUST_PAST,        /* an offset or an index is too large by one */
    HIGH_WORD,        /* an offset or an index is too large by 2^32 */
    ALL_ONES,         /* an unsigned offset or index has every bit set */
    OUTPUT_TOO_SHORT, /* the result's last element does not fit */
    UNSORTED          /* searchsorted's x is not sorted */
};

enum layout {
    DENSE,
    GAPS,     /* C order, with unused elements between steps */
    PERMUTED, /* the axes are in another order */
    PACKED4,  /* one axis is packed, with the default strides */
    PACKED8,
    IMAGE4, /* one axis is packed, and lies inside the next one */
    IMAGE8,
    BROADCAST, /* one stride is 0; for inputs only */
    LAYOUTS,
    SPREAD = LAYOUTS /* the gaps are so wide that the bytes do not fit in one message */
};

/* nng has no shared buffers, so there a resident one stands in for SHARED. */
enum memory { ORDINARY, RESIDENT, SHARED, MEMORIES };

/* Where a tensor's elements lie. */
struct placement {
    enum layout layout;
    enum memory memory;
    unsigned skew; /* how many elements past an aligned address it starts */
};

/* A tensor's last values in C order. The first of them also fills all that comes before. */
struct values {
    unsigned count;
    real items[5];
};

#define VALUES(...) ((struct values){COUNT(((real[]){__VA_ARGS__})), {__VA_ARGS__}})

struct spec {
    struct op op;

    struct values given;  /* x, if `data` is GIVEN */
    struct values answer; /* the result, for the few cases that know it */
    real outlier;         /* if not 0, one element has this value, which is outside the bins */
    uint64_t seed;        /* of the data and of the layouts' details */
    const char *title;    /* of the chain template that a case runs, or NULL */
    enum data data;
    enum pattern pattern;
    enum segmentation segmentation;
    enum density density;
    enum capacity capacity;
    enum flaw flaw;

    struct placement x, second, third, segments, out, indices_out, values_out;
    bool in_place;        /* OUT lies on x, or INDICES does if the op has no OUT */
    bool indices_on_x;    /* with `in_place`, INDICES lies on x even though there is an OUT */
    bool values_in_place; /* MOVED_VALUES lies on the second input */
};

/* Returns an element of a tensor that has `count` of them. */
real values_at(const struct values *values, uint64_t index, uint64_t count);

/* True for gather and the operations after it, whose data has a pattern. */
bool spec_is_selection(const struct spec *spec);
struct placement spec_input_placement(const struct spec *spec, enum input input);
struct placement spec_output_placement(const struct spec *spec, enum output output);
/* True if `in_place` may be set: the output that would lie on x has elements of its size, and the
 * op is no reduction. */
bool spec_fits_in_place(const struct spec *spec);
/* True if the output lies on an input. */
bool spec_overwrites(const struct spec *spec, enum output output);
/* True if the daemon must refuse the job: for a flaw, for the extreme of an empty axis, for a
 * value outside the bins, or for a bit operation on floats. */
bool spec_is_refused(const struct spec *spec);
/* Prints the spec in words, as the name of a case. */
void spec_print(const struct spec *spec, FILE *file);
