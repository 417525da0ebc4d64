/* What one submission in flight uses. For gpu/ only. */
#ifndef GPU_FRAME_H
#define GPU_FRAME_H

#include "daemon/gpu/record.h"

/* Recording takes a tenth of a small job's time. Since kernels' arguments are in the table, a short
 * batch of dispatches can use the commands of an earlier one with the same actions. */
#define FRAME_RECORDINGS 32
#define RECORDING_ACTIONS 4

struct recording {
    VkCommandBuffer commands;
    uint64_t last_use; /* a submission's number */
    bool follows;
    unsigned destroyed_pipelines; /* as it was made; a new pipeline may take an old one's address */
    uint32_t action_count;        /* 0 if it cannot be used again */
    struct action actions[RECORDING_ACTIONS];
};

/* Starts as zeroes. */
struct frame {
    VkCommandPool pool;
    VkEvent event;          /* which every recording that can be used again sets at its end */
    bool signals;           /* its submission signals the timeline; otherwise the event tells */
    VkQueryPool timestamps; /* before and after */
    struct gpu_block *table, *statuses;
    struct recording recordings[FRAME_RECORDINGS]; /* by a hash of their actions */
    uint32_t chained[GPU_BATCH_JOBS]; /* the jobs whose status words are in the table */
    uint32_t chained_count;
};

bool frame_init(struct gpu *gpu, struct frame *frame, struct error *error);
void frame_finish(struct gpu *gpu, struct frame *frame);

/* Writes the batch's job records. */
void frame_load(struct frame *frame, const struct gpu_submission *submission,
                const struct agenda *agenda);
/* The commands that run it, or NULL if recording fails. Sets *reused if they were there already.
 * `signalled` is a value that the timeline is known to have reached. The caller sets `last_use`. */
struct recording *frame_record(const struct gpu *gpu, struct frame *frame,
                               const struct gpu_submission *submission, const struct agenda *agenda,
                               uint64_t signalled, bool *reused, struct error *error);
/* Each job's status word, once the batch has finished. */
const uint32_t *frame_statuses(const struct frame *frame);

#endif
