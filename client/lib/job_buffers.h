/* The temporary buffers of one job, from their reserving to their freeing. */
#ifndef LIB_JOB_BUFFERS_H
#define LIB_JOB_BUFFERS_H

#include "client/lib/job.h"

/* Reserves a buffer for each array that is routed through one, and uploads the inputs. */
bool job_buffers_fill(vkm_job *job, const vkm_step *steps, size_t count, struct error *error);
/* Once the job has been sent: frees the inputs' buffers, and parks those of the outputs. */
void job_buffers_park(vkm_job *job);
/* Takes back the outputs' buffers, so that they can be read. */
void job_buffers_unpark(vkm_job *job);
/* Frees all that are left. */
void job_buffers_release(vkm_job *job);

#endif
