/* The device's queue. Submissions are numbered from 1, and finish in order. Only one thread at a
 * time may use a queue, except that any thread may call gpu_queue_wait(). */
#pragma once

#include "daemon/gpu/command.h"

/* The most submissions in flight: one runs, the next waits behind it, and a third covers the time
 * that the host takes to notice an end. More would only make batches smaller. */
#define GPU_QUEUE_DEPTH 3

struct gpu_queue;

/* Creates a queue whose first submission is number last + 1. */
struct gpu_queue *gpu_queue_create(struct gpu *gpu, uint64_t last, struct error *error);
/* Waits, after a failure, until the device, lost or not, will touch no memory again. */
bool gpu_queue_settle(struct gpu_queue *queue, struct error *error);
/* Waits for the device, and destroys the queue. Accepts NULL. */
void gpu_queue_destroy(struct gpu_queue *queue);

/* Submits the next number. Submission number - GPU_QUEUE_DEPTH must have finished, and its results
 * are overwritten. */
bool gpu_queue_submit(struct gpu_queue *queue, uint64_t number,
                      const struct gpu_submission *submission, struct error *error);

/* Sets *finished to the number of the last finished submission. */
bool gpu_queue_poll(struct gpu_queue *queue, uint64_t *finished, struct error *error);
/* Advances *number, which is in flight, to the first submission that signals the timeline, so that
 * gpu_queue_wait() can wait for it. If none does, it submits a signal. */
bool gpu_queue_make_waitable(struct gpu_queue *queue, uint64_t *number, struct error *error);
/* Sleeps until submission `number` has finished, and sets *finished to it or to a later one. */
bool gpu_queue_wait(struct gpu_queue *queue, uint64_t number, uint64_t *finished,
                    struct error *error);

/* These two return a finished submission's status words, and its time if it was timed. */
const uint32_t *gpu_queue_statuses(const struct gpu_queue *queue, uint64_t number);
uint64_t gpu_queue_nanoseconds(const struct gpu_queue *queue, uint64_t number);

/* Returns how many dispatches the latest submission began, after fusing. */
uint64_t gpu_queue_dispatches(const struct gpu_queue *queue);

/* Returns the last submission that a poll has found finished by the timeline. Vulkan counts the
 * pipelines of later ones as in use. */
uint64_t gpu_queue_signalled(const struct gpu_queue *queue);
