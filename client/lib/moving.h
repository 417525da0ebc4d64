/* For a binding that moves a job's large arrays by itself, as Python's does so that Ctrl-C can end
 * that. These functions are not part of the shared library's interface. */
#ifndef LIB_MOVING_H
#define LIB_MOVING_H

#include <stdbool.h>
#include <vkmill.h>

/* Waits until staging has room for arrays of that size in all, if it can grow so far. */
void moving_grow_staging(vkm_client *client, uint64_t size);

/* A buffer with no memory yet, for the tensors of the steps that moving_reserve() is given. */
vkm_status moving_declare(vkm_client *client, uint64_t size, vkm_buffer **buffer);
/* Checks the steps, and gives memory to their declared buffers and for their scratch, all at once.
 * It waits while other jobs' such buffers are in the way, so free these as soon as the job's
 * results are read, and until then make no other call that needs device memory. */
vkm_status moving_reserve(vkm_client *client, const vkm_step *steps, size_t count);
/* vkm_buffer_read(). A stopping daemon still serves it if the buffer holds the result of a job. */
vkm_status moving_read(vkm_buffer *buffer, uint64_t offset, void *data, uint64_t size,
                       bool is_result);
/* vkm_submit(), once the client's other jobs have freed such buffers. It is for repeating a job
 * that found no room for its scratch. */
vkm_status moving_submit_alone(vkm_client *client, const vkm_step *steps, size_t count,
                               vkm_job **job);

#endif
