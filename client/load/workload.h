/* One process's tapes, and the jobs that it draws on them. */
#ifndef LOAD_WORKLOAD_H
#define LOAD_WORKLOAD_H

#include "tape.h"

struct work {
    enum op op;
    struct window window;
};

struct workload {
    const struct mix *mix;
    struct tape tapes[OP_COUNT]; /* of length 0 for an operation that is not in the mix */
    struct random random;
    unsigned turn; /* which start the last window had */
};

/* Each `stream` of a seed has its own data and its own jobs. Free the workload even on failure. */
bool workload_init(struct workload *workload, const struct mix *mix, uint64_t seed, uint64_t stream,
                   struct error *error);
void workload_free(struct workload *workload);

/* A job on the next window. */
struct work workload_make(struct workload *workload, enum op op, uint64_t size);
/* The same, with a random size of the range. */
struct work workload_draw_from(struct workload *workload, enum op op, struct size_range range);
/* The same, with a random operation and size of the mix. */
struct work workload_draw(struct workload *workload);
/* Moves a job to the next window. */
void workload_shift(struct workload *workload, struct work *work);

static inline uint64_t work_results(struct work work) {
    return op_results(work.op, work.window.size);
}

/* Aligned to a page, with every page in place; NULL on failure. Release it with free(). */
union element *array_allocate(uint64_t count, struct error *error);

#endif
