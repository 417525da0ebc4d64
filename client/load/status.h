/* Fetches the parts of the daemon's status that a run needs. */
#pragma once

#include "client/load/config.h"
#include "proto/error.h"

/* A wait for the status to change fetches it this often. */
#define STATUS_INTERVAL (10 * NS_PER_MS)

/* The resources that the daemon holds for clients. The process that asks counts as a client. */
struct usage {
    uint64_t clients, buffers, device_bytes, shared_bytes;
};

struct status {
    char device[128]; /* its name, made printable */
    bool device_is_cpu;
    uint64_t jobs, submissions, pipelines, pending_pipelines;
    bool has_polling; /* the daemon reports on a polling kernel, so it has the next two counts */
    uint64_t polled_jobs, fallbacks;
    struct usage held;
};

bool status_fetch(const struct config *config, struct status *status, struct error *error);

/* status_wait_for_usage() polls until the daemon holds no more than `most`, or `seconds` have
 * passed. It sets *settled in the first case. */
bool status_wait_for_usage(const struct config *config, struct usage most, double seconds,
                           struct status *status, bool *settled, struct error *error);
