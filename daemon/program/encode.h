/* Encoding turns the plans of a program's current phase into the GPU commands of one job, with that
 * job's pipelines and addresses. */
#pragma once

#include "daemon/program/program.h"

/* These are the operands of one job of a program, and the device addresses of its memory. */
struct program_memory {
    const struct location *locations; /* STEP_OPERANDS for each step */
    uint64_t inline_memory, scratch;
    uint64_t extra_scratch; /* for the steps that outgrew their own */
};

/* encode_pipelines() gives each of the phase's commands a pipeline, just after
 * program_prepare_kernels() has succeeded. The pipelines are in use until
 * encode_release_pipelines(), which takes the number of the latest submission. */
void encode_pipelines(const struct program *program, struct gpu_command *commands);
void encode_release_pipelines(const struct program *program, uint64_t submission);

/* encode_dispatches() fills in the rest of the commands and makes them the job's work. It returns
 * how many bytes of the phase's operands lie in host memory. */
uint64_t encode_dispatches(const struct program *program, const struct program_memory *memory,
                           struct gpu_command *commands, struct gpu_job *work);
