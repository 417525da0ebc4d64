/* A client's connection and arrays.
 *
 * Functions that take a session return false when it cannot go on, with the reason in its tally's
 * `fatal`. A job that fails or is wrong is only counted. */
#ifndef LOAD_SESSION_H
#define LOAD_SESSION_H

#include <vkmill.h>

#include "tally.h"
#include "workload.h"

/* Of a resident output. Few enough to add little to a small job's traffic. */
#define SAMPLE_ELEMENTS UINT64_C(256)
/* Resident arrays pass through the host in pieces of this many elements. */
#define PIECE_ELEMENTS (UINT64_C(1) << 22)

/* Ordinary memory has only `data`, resident only `buffer`, and shared both. */
struct array {
    union element *data;
    vkm_buffer *buffer;
};

/* A place for one job in flight. The daemon orders the jobs that write one buffer, so each slot
 * has its own. */
struct slot {
    struct array output;
    union element *sample; /* the part of a resident output that its job copies out */
    uint64_t sample_first;
    struct work work;
    vkm_job *job;
    int64_t since; /* where its latency starts */
    bool right;    /* its last job has ended, and passed its check */
};

struct session {
    const struct plan *plan;
    struct workload *workload;
    struct tally *tally;
    vkm_client *client;
    int64_t connect_time; /* just before vkm_connect() */
    struct array inputs[OP_COUNT];
    struct slot *slots; /* a ring of plan->depth */
    unsigned oldest, in_flight;
};

/* Close the session even if opening it fails. */
bool session_open(struct session *session, const struct plan *plan, struct workload *workload,
                  struct tally *tally);
void session_close(struct session *session);

/* Whether the library's latest call, which returned `status`, lets the session go on. */
bool session_accepts(struct session *session, vkm_status status);

#endif
