/* A job's scratch lies on the device if it fits there, at once or when other jobs have ended.
 * Otherwise it lies in spill memory. */
#pragma once

#include "daemon/server/job.h"

/* A scratch search records how far a job has got with one claim. It starts as zeroes, and is ready
 * for another claim once a call below has succeeded. */
struct scratch_search {
    uint64_t charged; /* the bytes that the quotas count for a later phase's claim */
    struct spill spill;
};

/* scratch_claim() gets the scratch of the first phase, whose claim is the task's `device_memory`.
 */
enum progress scratch_claim(struct job_task *task, struct scratch_search *search);
/* scratch_claim_extra() gets more for a later phase, and waits for no other job. */
enum progress scratch_claim_extra(struct job_task *task, struct scratch_search *search,
                                  struct claim *extra);
/* scratch_release_extra() gives back what scratch_claim_extra() got. */
void scratch_release_extra(struct job_task *task, struct scratch_search *search,
                           struct claim *extra);
/* The task calls scratch_end_search() as it ends. */
void scratch_end_search(struct job_task *task, struct scratch_search *search);
