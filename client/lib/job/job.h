/* A job, from a caller's steps to its outputs in the caller's memory. job.c defines vkm_submit(),
 * vkm_run() and the calls that take a vkm_job, so that the struct is private. */
#pragma once

#include "client/lib/base/handles.h"

/* job_begin() does the work of vkm_submit(). Only a `pollable` job touches the poll descriptor,
 * which takes several system calls, and only such a job's temporary buffers may be spilled. */
vkm_job *job_begin(vkm_client *client, const vkm_step *steps, size_t count, const vkm_arg *args,
                   bool pollable, struct error *error);
/* job_request_id() gives the id of the job's request, until vkm_wait() has seen the job end. */
uint64_t job_request_id(const vkm_job *job);
