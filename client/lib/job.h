/* A submitted request, until its caller frees it. */
#ifndef LIB_JOB_H
#define LIB_JOB_H

#include "client/lib/steps.h"

struct vkm_job {
    struct parked parked; /* first, for its callback */
    vkm_client *client;
    struct bindings bindings;
    struct call *call;     /* NULL once the job has ended */
    struct region *region; /* of staging, until then */
    bool has_buffers;      /* temporary ones, or copies of them */
    bool pollable;
    bool wants_stats;
    vkm_arg *stats;
    LIST_ENTRY(vkm_job) entry;
    struct error outcome; /* last, as its message needs no zeroes */
};

static inline char *job_staged_bytes(const vkm_job *job, const struct binding *binding) {
    return job->region->chunk->mapping.data + binding->offset;
}

/* vkm_submit(). Only a job that is `pollable` touches the poll descriptor, which takes several
 * system calls. */
vkm_status job_begin(vkm_client *client, const vkm_step *steps, size_t count, const vkm_arg *args,
                     bool pollable, vkm_job **job);
/* Frees the job and tells the daemon nothing. */
void job_forget(vkm_job *job);

#endif
