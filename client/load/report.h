/* The report for people: one run in full, or a sweep as a table. */
#ifndef LOAD_REPORT_H
#define LOAD_REPORT_H

#include "options.h"
#include "run.h"

struct report {
    const struct options *options;
    size_t runs, paying_runs;
    /* Of the sizes that are swept at one load, the largest so far that does not pay. */
    uint64_t largest_loser;
};

void report_begin(struct report *report, const struct options *options,
                  const struct status *daemon);
void report_run(struct report *report, const struct plan *plan, const struct outcome *outcome);

#endif
