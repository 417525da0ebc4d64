/* One run, as the parent sees it: starts the workers, leads them through the stages, watches for
 * crashes and hangs, and adds up their counters. */
#pragma once

#include "client/load/histogram.h"
#include "client/load/status.h"

/* The scenario "kill" checks that the daemon frees all that the killed clients held. */
enum cleanup { CLEANUP_UNKNOWN, CLEANUP_COMPLETE, CLEANUP_LEAKED };

struct outcome {
    double seconds; /* from the common start to the last result, and at least `seconds` */
    uint64_t jobs, bytes, unsent;
    uint64_t errors, wrong; /* counted over all workers and stages */
    struct error first_fault;
    struct histogram latencies;
    double mean_batch; /* NaN if nothing was submitted */
    /* The share of the run's jobs that the polling kernel served, and the number of jobs that
     * fell back from that kernel to a batch. Both are NaN if the daemon does not report them. */
    double polled_share, fallbacks;
    uint64_t pipelines_built;
    double noise_jobs_per_second;
    uint64_t killed;
    enum cleanup cleanup;
    struct usage held_before, held_after;
    double cpu_seconds; /* the CPU's time for one job, which the caller fills in */
};

/* run_load() fails if the run cannot be finished. Even then, the outcome counts the jobs that
 * failed or were wrong. */
bool run_load(const struct config *config, struct outcome *outcome, struct error *error);
