/* A worker's connection and arrays: sends its jobs, checks their results, and counts them.
 *
 * A function that takes a session returns false when the session cannot go on, with the reason in
 * counters->fatal. A job that fails or is wrong is only counted. */
#pragma once

#include <vkmill.h>

#include "client/load/counters.h"
#include "client/load/workload.h"

/* Ordinary memory has only `data`, resident only `buffer`, and shared both. */
struct array {
    union element *data;
    vkm_buffer *buffer;
};

/* A slot holds one job in flight. The daemon runs jobs that write one buffer in order, so each slot
 * has its own output. */
struct slot {
    struct array output;
    union element *sample; /* the part of the output that its job copies out, if it does */
    uint64_t sample_first;
    struct job_spec spec;
    vkm_job *job;
    int64_t since; /* the time from which the job's latency counts */
    bool right;    /* the slot's last job has ended, and passed its check */
};

/* A session belongs to one process, and owns its client, inputs and slots. */
struct session {
    const struct config *config;
    struct workload *workload;
    struct counters *counters;
    vkm_client *client;
    int64_t connect_time; /* just before vkm_connect() */
    struct array inputs[OP_COUNT];
    struct slot *slots; /* a ring of config->depth slots */
    unsigned oldest, in_flight;
};

/* Close the session even if opening it fails. */
bool session_open(struct session *session, const struct config *config, struct workload *workload,
                  struct counters *counters);
void session_close(struct session *session);

/* session_submit() sends a job, whose latency counts from `since`. A slot must be free. */
bool session_submit(struct session *session, struct job_spec spec, int64_t since);
/* session_collect() waits, as vkm_wait() does, for the oldest job in flight, and checks it. Of a
 * large result it checks only parts. */
bool session_collect(struct session *session, int timeout_ms);
/* session_check_fully() checks the rest of each slot's last result. No job may be in flight. */
bool session_check_fully(struct session *session);
