/* One operation's input, and the check of its results.
 *
 * A dataset is a random head and then a random period, repeated without end. Each job reads a
 * window that starts somewhere in the head, so jobs differ with no refilling. Running totals of the
 * head and one period give any result of any window, so a check needs under a megabyte. */
#pragma once

#include "client/load/config.h"
#include "client/load/random.h"
#include "proto/error.h"

/* A window has this many possible starts. That is more than a client can have in flight, and is
 * prime so as not to fall in step with a depth. */
#define DATASET_STARTS 509
/* Starts are this many elements apart, which aligns windows to a GPU's cache line of 128 bytes. */
#define DATASET_STEP 32
#define DATASET_HEAD ((uint64_t)DATASET_STARTS * DATASET_STEP)

/* VECTORISED lets a function use AVX2 where the CPU has it, in a build for any x86-64. The loader
 * picks a clone before ThreadSanitizer has started, which would crash it. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

union element {
    uint32_t u;
    float f;
};

/* A value, and its place in a dataset's `values`. */
struct key {
    uint32_t value, index;
};

/* A dataset owns its arrays, which cover only the head and one period. */
struct dataset {
    enum op op;
    uint64_t length; /* in elements, enough for every window */
    union element *values;
    /* For integers, `table` holds the total of the earlier values: of all, or for sort-offset of
     * those in the same column. For sort it totals their hashes. For softmax, it holds each value's
     * exponential. */
    union element *table;
    double *totals;     /* for floats, the total of the earlier values or of their exponentials */
    struct key *sorted; /* for sort, the values in ascending order */
};

struct window {
    uint64_t start, size;
};

bool dataset_init(struct dataset *dataset, enum op op, uint64_t largest_size, struct random *random,
                  struct error *error);
void dataset_free(struct dataset *dataset);

/* dataset_copy() copies out `count` elements, from index `first` on. */
void dataset_copy(const struct dataset *dataset, uint64_t first, uint64_t count, union element *to);

/* dataset_agrees() returns true if `results` match `count` of the window's results, from index
 * `first` on. `first` must be a multiple of DIGITS. */
bool dataset_agrees(const struct dataset *dataset, struct window window, uint64_t first,
                    uint64_t count, const union element *results);
