/* The same work on one CPU core. */
#ifndef LOAD_CPU_H
#define LOAD_CPU_H

#include "plan.h"
#include "proto/error.h"

/* The mean time of the mix's jobs, run one after another with warm caches. */
bool cpu_measure(const struct plan *plan, double *seconds_per_job, struct error *error);

#endif
