/* The child processes that load the daemon: the measured clients, and their neighbours.
 *
 * Each function here is a whole process's work. It returns false on failure, with the reason in
 * counters->fatal. `stream` selects the process's own random data, and is unique within a run. */
#pragma once

#include "client/load/config.h"
#include "client/load/counters.h"

/* worker_client() is a measured client, which begins each stage when the parent says. */
bool worker_client(const struct config *config, uint64_t stream, struct counters *counters);

/* worker_neighbour() is the scenario's noisy neighbour or victim. It sends jobs until it is killed,
 * which a victim has the kernel do at a random moment. */
bool worker_neighbour(const struct config *config, uint64_t stream, struct counters *counters);
