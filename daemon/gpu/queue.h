/* Submissions, numbered from 1, which finish in order. */
#ifndef GPU_QUEUE_H
#define GPU_QUEUE_H

#include "daemon/gpu/command.h"

/* One runs and the next waits behind it, with one more for the time that the host takes to notice.
 * More would only make batches smaller. */
#define GPU_QUEUE_DEPTH 3

struct gpu_queue;

/* Its numbers go on from `last`. */
struct gpu_queue *gpu_queue_create(struct gpu *gpu, uint64_t last, struct error *error);
/* After a failure: waits until the device, lost or not, will touch no memory again. */
bool gpu_queue_settle(struct gpu_queue *queue, struct error *error);
/* Takes NULL. Waits for the device. */
void gpu_queue_destroy(struct gpu_queue *queue);

/* Submits the next number, which takes over the results of the one GPU_QUEUE_DEPTH before it; that
 * one must have finished. */
bool gpu_queue_submit(struct gpu_queue *queue, uint64_t number,
                      const struct gpu_submission *submission, struct error *error);

/* Gives the last finished number. */
bool gpu_queue_poll(struct gpu_queue *queue, uint64_t *finished, struct error *error);
/* Raises a number in flight to one that can be waited for, which ends at most a moment later. */
bool gpu_queue_ready_wait(struct gpu_queue *queue, uint64_t *number, struct error *error);
/* Sleeps until it can give a finished number of at least `number`. Any thread may call this one. */
bool gpu_queue_wait(struct gpu_queue *queue, uint64_t number, uint64_t *finished,
                    struct error *error);

/* Of a finished submission: each job's status word, and the time taken if it was timed. */
const uint32_t *gpu_queue_statuses(const struct gpu_queue *queue, uint64_t number);
uint64_t gpu_queue_nanoseconds(const struct gpu_queue *queue, uint64_t number);

/* Of the latest submission. */
uint64_t gpu_queue_dispatches(const struct gpu_queue *queue);

/* The last submission that a poll has found finished by the timeline. Until then, Vulkan counts a
 * submission's pipelines as in use. */
uint64_t gpu_queue_signalled(const struct gpu_queue *queue);

#endif
