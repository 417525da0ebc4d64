/* A frame holds what one submission in flight uses: the table of its kernels' arguments, its jobs'
 * status words, and its command buffers. A queue owns its frames. For gpu/ only. */
#pragma once

#include "daemon/gpu/context.h"
#include "daemon/gpu/dispatch_list.h"

struct frame;

struct frame *frame_create(struct gpu *gpu, struct error *error);
/* Accepts NULL. */
void frame_destroy(struct frame *frame);

/* Writes the arguments of submission `number` and returns the command buffer that runs it, or NULL
 * if recording fails. `signalled` is a value that the timeline is known to have reached. Sets
 * *reused if the command buffer was recorded for an earlier submission. */
VkCommandBuffer frame_prepare(struct frame *frame, const struct gpu_submission *submission,
                              const struct dispatch_list *list, uint64_t number, uint64_t signalled,
                              bool *reused, struct error *error);
/* Returns the event that every reusable command buffer sets as it ends. */
VkEvent frame_event(const struct frame *frame);

/* These two return a finished submission's status words, and its time if it was timed. */
const uint32_t *frame_statuses(const struct frame *frame);
uint64_t frame_nanoseconds(const struct frame *frame);
