/* Runs an operation or a chain command, from its inputs to its outputs. */
#pragma once

#include "client/cli/job/results.h"

/* One run of a command. A chain command's `plan` adds to `steps` and `results`. */
struct job {
    const struct arguments *arguments;
    /* Each input has an array and a tensor. A named array's has no data. */
    struct array inputs[OPERATION_MAX_INPUTS];
    vkm_tensor tensors[OPERATION_MAX_INPUTS];
    struct steps steps;
    struct results results;
    void *parameters; /* from job_allocate() */

    /* The step that has the command's traits, and its result, which is NULL if there is none. */
    const char *main_operation;
    vkm_arg main_args[STEP_MAX_ARGS + 1];
    const vkm_tensor *main_result;
};

enum exit_status job_run(const struct arguments *arguments);

/* job_add_main() is steps_add() for the step that has the command's traits, and whose operands are
 * the command's inputs in any order. The job picks the step's type, and guards against overflow. */
vkm_tensor *job_add_main(struct job *job, const char *operation, const vkm_arg *args);

/* job_allocate() returns zeroed memory for a plan's small inputs, which lasts as long as the plan
 * does. A plan calls it at most once. It reports a failure, and returns NULL. */
void *job_allocate(struct job *job, uint64_t count, size_t size);

/* job_plan_operation() is the plan of a command that is one operation. */
enum exit_status job_plan_operation(struct job *job);
