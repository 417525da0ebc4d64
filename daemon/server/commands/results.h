/* Results are the new buffers that a `run` makes for its outputs, under handles that the client
 * chose.
 *
 * A result is not cleared, and so holds another job's bytes until its own job has written it. Three
 * rules keep those bytes from being read. No other operand of the request may name the result.
 * Later requests wait for a job that can still fail on the device, or whose lengths vary. And if
 * the job fails or is withdrawn, the result ends with it. */
#pragma once

#include "daemon/server/job.h"

/* results_await_earlier() is the first stage of any job that names buffers. It waits while one of
 * them is a result that its job may yet leave unwritten. */
enum progress results_await_earlier(struct job_task *task);

/* A `run` that creates buffers calls these before it finds its operands, as its job is first
 * queued, and as it ends. */
enum progress results_allocate(struct job_task *task);
void results_queue(struct job_task *task);
void results_release(struct job_task *task);

/* results_withhold() makes later requests wait, as for a job that can fail. */
void results_withhold(struct job_task *task);
/* results_are_in_use() is true if a later job relies on the results of this queued one. */
bool results_are_in_use(const struct job_task *task);
