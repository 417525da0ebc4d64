/* A launch is one submission of polling kernels to a side queue, with a mailbox for each workgroup.
 * The struct is used again for later submissions. Only the event loop may use it, unless a comment
 * says otherwise. */
#pragma once

#include "daemon/device/polling/demand.h"
#include "daemon/device/polling/mailbox.h"
#include "daemon/gpu/side_queue.h"

enum launch_state {
    LAUNCH_ENDED,
    LAUNCH_OPEN,    /* The launch takes jobs. */
    LAUNCH_CLOSING, /* Its workgroups finish the jobs that they have. */
    LAUNCH_LEAVING, /* Its workgroups have been told to leave. */
};

struct launch {
    enum launch_state state;
    uint64_t started_at, dismissed_at;
    bool is_stalled;
    uint32_t count;         /* the mailboxes in use */
    uint32_t awaited, left; /* how many of their workgroups have yet to arrive, and have left */
    uint32_t busy;          /* the mailboxes that hold a job */
    uint32_t heartbeat;
    /* Kernel i of the demand has the mailboxes from first[i] up to first[i + 1]. */
    uint8_t first[DEMAND_KERNELS + 1];

    struct gpu *gpu;
    struct gpu_side_queue *queue;
    struct gpu_block *window, *outboxes;
    void *outbox_mapping;
    struct mailbox mailboxes[LAUNCH_WORKGROUPS];
};

/* Any thread may call these two. The launch starts as zeroes, and must be finished even if
 * launch_init() fails. Its last submission must have ended by then. */
bool launch_init(struct launch *launch, struct gpu *gpu, uint32_t queue_index,
                 const struct checksum_keys *keys, struct error *error);
void launch_finish(struct launch *launch);

/* launch_start() submits the workgroups that demand_share() has just chosen. The launch must have
 * ended, and hold no job. */
bool launch_start(struct launch *launch, struct demand *demand, const uint32_t *workgroups,
                  const struct launch_args *args, uint64_t now, struct error *error);
/* launch_dismiss() tells the workgroups to leave, whether or not they have run their jobs. */
void launch_dismiss(struct launch *launch);
/* launch_update() keeps the workgroups from leaving unless they were dismissed, and takes note of
 * what they and the queue report. */
bool launch_update(struct launch *launch, struct error *error);
/* launch_release() counts the launch as ended, and gives back its pipelines. If it may still be
 * running, the caller must not let those be destroyed. */
void launch_release(struct launch *launch);
