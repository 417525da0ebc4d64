/* Sending a session's jobs, and counting what comes back. */
#ifndef LOAD_JOB_H
#define LOAD_JOB_H

#include "session.h"

/* Needs a free slot. The job's latency counts from `since`. */
bool job_submit(struct session *session, struct work work, int64_t since);
/* Waits, as vkm_wait() does, for the oldest job in flight. */
bool job_collect(struct session *session, int timeout_ms);

#endif
