/* Prints each run's figures: as a line of JSON, or as text for one run or a table for a sweep. */
#pragma once

#include "client/load/options.h"
#include "client/load/run.h"

struct report {
    const struct options *options;
    const struct status *daemon;
    size_t runs, paying_runs; /* a run pays if its speedup is above 1 */
    uint64_t largest_loser;   /* with --each-size, the largest size at this load that did not pay */
};

/* report_begin() prints any heading. The report keeps both pointers. */
void report_begin(struct report *report, const struct options *options,
                  const struct status *daemon);
void report_run(struct report *report, const struct config *config, const struct outcome *outcome);
