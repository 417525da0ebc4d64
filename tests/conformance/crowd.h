/* Several connections whose jobs are in flight together. */
#ifndef CONFORMANCE_CROWD_H
#define CONFORMANCE_CROWD_H

#include "run.h"

enum { CROWD_CLIENTS = 4, CROWD_JOBS = 256 };

/* Starts as zeroes. */
struct crowd {
    struct run *run;
    vkm_client *own, *clients[CROWD_CLIENTS];
    vkm_job *load, *jobs[CROWD_JOBS];
    bool refused[CROWD_JOBS]; /* the job must end in bad_argument */
    bool must_fuse;           /* the daemon has no other work, so its dispatches can be counted */
    size_t count;             /* of jobs in this round */
    uint64_t dispatches;      /* the daemon's count before it */
    bool fused;               /* some round took fewer dispatches than it had jobs */
    unsigned round;           /* from 0 */
    bool mingled;             /* some job's submission held another client's too */
};

/* Connects through the run's door. Close the crowd even if this fails, and after freeing what its
 * clients hold. */
bool crowd_connect(struct crowd *crowd, struct run *run);
void crowd_close(struct crowd *crowd);
/* The run, with the client whose turn `index` is as its own. */
struct run *crowd_member(struct crowd *crowd, size_t index);

/* Starts a job of that client. A round's first also gives the device other work, so that the jobs
 * have to wait together. */
bool crowd_submit(struct crowd *crowd, size_t index, const vkm_step *step, bool refused);
/* Waits for the round's jobs. Call it after a failure too, before freeing their arrays. */
bool crowd_wait(struct crowd *crowd);
/* Repeats a round, which submits and waits, until clients have shared a submission and, if they
 * must, a dispatch. */
bool crowd_mingle(struct crowd *crowd, bool (*round)(struct crowd *crowd, void *context),
                  void *context);

#endif
