/* The estimator predicts how long the device takes for a command. The cost of a command says little
 * about that: devices differ a thousandfold, and kernels a hundredfold on one device. So the
 * estimator learns each kernel's time for a unit of cost, from the submissions that have ended. */
#pragma once

#include "daemon/device/pacing.h"
#include "daemon/gpu/command.h"

#define ESTIMATOR_SETS 256
#define ESTIMATOR_WAYS 4

/* A rate belongs to one form of one kernel, working mostly on the device or mostly over the bus. */
struct rate {
    uint32_t key; /* 0 if the entry is free */
    bool is_measured;
    float ns_per_cost;
    float pending_ns; /* the rate's part of the time that is about to be corrected */
};

/* The batcher owns the estimator, which starts as zeroes. It forgets rates if it has too many. */
struct estimator {
    struct rate rates[ESTIMATOR_SETS][ESTIMATOR_WAYS];
    uint32_t evictions;
    struct rate *pending[GPU_BATCH_COMMANDS];
    uint32_t pending_count;
};

static inline uint64_t command_cost(const struct pacing *pacing,
                                    const struct gpu_command *command) {
    return command->bytes + command->host_bytes * pacing->host_cost;
}

/* estimator_predict() returns the time for the whole command, without the barrier before it. */
double estimator_predict(const struct estimator *estimator, const struct pacing *pacing,
                         const struct gpu_command *command);

/* To learn from a submission, call estimator_note() for each of its commands, with the fraction of
 * the command that ran. Then call estimator_correct() with the time that they took in all. */
void estimator_note(struct estimator *estimator, const struct pacing *pacing,
                    const struct gpu_command *command, double fraction);
void estimator_correct(struct estimator *estimator, const struct pacing *pacing, double ns);
