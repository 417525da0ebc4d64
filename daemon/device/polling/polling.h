/* Polling runs small jobs with no submission, on kernels that stay on the device while such jobs
 * come often. docs/dev/architecture.md explains the design.
 *
 * Vulkan does not promise that this works, so each job can come back unserved, with no effect. A
 * job goes only to a workgroup that has said that it runs, and needs only that workgroup's word to
 * end. So a submission that never starts, or never ends, holds up no job. A workgroup that freezes
 * within a job is a hung device. */
#pragma once

#include "daemon/device/pipelines.h"
#include "daemon/device/polling/mailbox.h"

/* The device owns the polling. Only the event loop may use it, unless a comment says otherwise. */
struct polling;

struct polling_counts {
    uint64_t jobs, fallbacks, launches;
};

/* Polling calls these on the event loop. */
struct polling_listener {
    /* on_return() hands a job back. If it was not served, it has had no effect. */
    void (*on_return)(void *context, void *owner, bool is_served, uint64_t now);
    void *context;
};

/* Any thread may call these three. `tuning` and `counts` must outlast the result. */
struct polling *polling_create(struct gpu *gpu, struct pipelines *pipelines,
                               const struct tuning *tuning, struct polling_listener listener,
                               struct polling_counts *counts, struct error *error);
/* After polling_stop(), polling_settle() is true if every kernel has ended in this time. */
bool polling_settle(struct polling *polling, uint64_t timeout_ns);
/* The polling must have settled. Accepts NULL. */
void polling_destroy(struct polling *polling);

/* polling_stop() ends the polling for good, and hands back every job as unserved, although it may
 * have run or be running. The device must be lost, or have no jobs. Only the three functions above
 * may follow. */
void polling_stop(struct polling *polling);

/* polling_find_mailbox() notes a small job of a kernel that has a polled form, and whose entry is
 * `entry`. It returns a free mailbox for the job, or NULL. The caller then fills in the parcel and
 * calls polling_send(). */
struct mailbox *polling_find_mailbox(struct polling *polling, const struct kernel *kernel,
                                     const struct kernel_entry *entry, uint64_t now);
void polling_send(struct polling *polling, struct mailbox *mailbox, void *owner, uint64_t now);

/* polling_advance() hands back the jobs that have ended, and starts and ends launches. It sets
 * *moved if it handed any back, and returns false if the device is lost. `has_submissions` says
 * whether the main queue is busy. */
bool polling_advance(struct polling *polling, bool has_submissions, uint64_t now, bool *moved,
                     struct error *error);
/* The loop must not sleep while polling_is_running(). */
bool polling_is_running(const struct polling *polling);
/* polling_is_stuck() is true while a late job waits for its workgroup to leave. */
bool polling_is_stuck(const struct polling *polling);
/* polling_state() returns the state's name in the status. */
const char *polling_state(const struct polling *polling);
