/* One process's datasets, and the random jobs that it draws from them. */
#pragma once

#include "client/load/dataset.h"

struct job_spec {
    enum op op;
    struct window window;
};

struct workload {
    const struct mix *mix;
    struct dataset datasets[OP_COUNT]; /* an operation outside the mix has a length of 0 */
    struct random random;
    unsigned start_index; /* the number of the latest window's start */
};

/* Each `stream` of a seed has its own data and its own jobs. Free the workload even on failure. */
bool workload_init(struct workload *workload, const struct mix *mix, uint64_t seed, uint64_t stream,
                   struct error *error);
void workload_free(struct workload *workload);

/* Each of these returns a job on the next window. workload_make() takes its size,
 * workload_draw_from() draws that from a range, and workload_draw() draws the operation and the
 * size from the mix. */
struct job_spec workload_make(struct workload *workload, enum op op, uint64_t size);
struct job_spec workload_draw_from(struct workload *workload, enum op op, struct size_range range);
struct job_spec workload_draw(struct workload *workload);
/* workload_shift() moves a job to the next window. */
void workload_shift(struct workload *workload, struct job_spec *spec);

static inline uint64_t job_results(struct job_spec spec) {
    return op_results(spec.op, spec.window.size);
}

/* array_allocate() returns page-aligned memory for free(), with every page touched, or NULL. */
union element *array_allocate(uint64_t count, struct error *error);
