/* One operation's input, and the results that it must give.
 *
 * A tape is a random head and then a random period, repeated without end. Each job reads a window
 * that starts somewhere in the head, so jobs differ with no refilling. Running totals of the head
 * and one period give any result of any window, so checking gigabytes takes under a megabyte. */
#ifndef LOAD_TAPE_H
#define LOAD_TAPE_H

#include "client/load/random.h"
#include "plan.h"
#include "proto/error.h"

/* More than a client can have in flight, and a prime, so as not to fall in step with a depth. */
#define TAPE_STARTS 509
/* Elements between starts: windows stay aligned to a GPU's cache line of 128 bytes. */
#define TAPE_STEP 32
#define TAPE_HEAD ((uint64_t)TAPE_STARTS * TAPE_STEP)

union element {
    uint32_t u;
    float f;
};

struct tape {
    enum op op;
    uint64_t length; /* that holds every window */
    union element *values;
    /* For integers, the total of the earlier values: of all, or of those in the same column. For
     * softmax, each value's exponential. */
    union element *table;
    double *totals; /* for floats: of the earlier values, or of their exponentials */
};

struct window {
    uint64_t start, size;
};

bool tape_init(struct tape *tape, enum op op, uint64_t largest_size, struct random *random,
               struct error *error);
void tape_free(struct tape *tape);

/* Copies `count` elements, from `first` on. */
void tape_copy(const struct tape *tape, uint64_t first, uint64_t count, union element *to);

/* Whether `results` are the window's `count` results from `first`, a multiple of DIGITS, on. */
bool tape_agrees(const struct tape *tape, struct window window, uint64_t first, uint64_t count,
                 const union element *results);

#endif
