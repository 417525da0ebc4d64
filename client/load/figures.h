/* What a run's outcome comes to, in the units of the reports. A figure that has no value is NaN. */
#ifndef LOAD_FIGURES_H
#define LOAD_FIGURES_H

#include "run.h"

struct figures {
    double jobs_per_second, gb_per_second;
    double mean_us, p50_us, p90_us, p99_us, p999_us, max_us;
    double cpu_jobs_per_second, cpu_us;
    /* How many times faster the daemon is than the clients would be alone. A closed loop compares
     * throughput, with a core for each client. An open loop's is set by its rate, and that of
     * the scenario "connect" by starting processes, so those compare mean latency. */
    double speedup;
    bool by_latency;
    unsigned cores; /* that the clients could use */
};

struct figures figures_of(const struct plan *plan, const struct outcome *outcome);

/* One run as a line of JSON. */
void figures_print_json(const struct plan *plan, const struct status *daemon,
                        const struct outcome *outcome);

/* The mix's operations or sizes, as the command line takes them. */
void print_ops(const struct mix *mix);
void print_sizes(const struct mix *mix);

#endif
