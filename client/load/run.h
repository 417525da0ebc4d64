/* One run, from starting its processes to its figures. */
#ifndef LOAD_RUN_H
#define LOAD_RUN_H

#include "histogram.h"
#include "status.h"

/* Whether the daemon let go of all that the killed clients held. */
enum cleanup { CLEANUP_UNKNOWN, CLEANUP_COMPLETE, CLEANUP_LEAKED };

struct outcome {
    double seconds; /* from the common start to the last result, and at least the plan's */
    uint64_t jobs, bytes, unsent;
    uint64_t errors, wrong; /* of any process, at any stage */
    struct error first_fault;
    struct histogram latencies;
    double mean_batch; /* NaN if nothing was submitted */
    uint64_t pipelines_built;
    double noise_jobs_per_second;
    uint64_t killed;
    enum cleanup cleanup;
    struct holdings held_before, held_after;
    double cpu_seconds; /* a job; for the caller to fill in */
};

/* Fails if the run cannot be finished. Jobs that fail or are wrong are part of the outcome, even
 * then. */
bool run_plan(const struct plan *plan, struct outcome *outcome, struct error *error);

#endif
