/* The baseline: times the same jobs on one CPU core. */
#pragma once

#include "client/load/config.h"
#include "proto/error.h"

/* cpu_measure() finds the mean time of the mix's jobs, run one after another with warm caches. */
bool cpu_measure(const struct config *config, double *seconds_per_job, struct error *error);
