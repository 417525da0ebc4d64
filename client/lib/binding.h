/* What a language binding needs beyond vkmill.h; Python's uses all of it. These functions are in
 * the library's archive, but are not part of the shared library's interface. */
#pragma once

#include <stdbool.h>
#include <vkmill.h>

/* ---- Moving a job's large arrays in the binding, so that Ctrl-C can end that ---- */

/* binding_grow_staging() waits until staging has space for `size` bytes, if it can grow so far. */
void binding_grow_staging(vkm_client *client, uint64_t size);
/* binding_declare_temporary() makes a buffer that gets its memory from binding_reserve(), which
 * must come before any job names the buffer. `needs_pages` says that a result will be read from
 * it into memory that the host has yet to supply. */
vkm_status binding_declare_temporary(vkm_client *client, uint64_t size, bool needs_pages,
                                     vkm_buffer **buffer);
/* binding_reserve() checks the steps, and reserves their temporary buffers and their scratch all at
 * once. It waits while other jobs' temporary buffers are in the way. So free these as soon as the
 * job's results are read, and until then make no other call that needs device memory. */
vkm_status binding_reserve(vkm_client *client, const vkm_step *steps, size_t count);
/* binding_read() is vkm_buffer_read(). With `is_result`, which says that the buffer holds a job's
 * result, even a stopping daemon serves it. */
vkm_status binding_read(vkm_buffer *buffer, uint64_t offset, void *data, uint64_t size,
                        bool is_result);
/* binding_submit_alone() is vkm_submit(), once the client's other jobs have freed their temporary
 * buffers. It is for repeating a job that found no memory for its scratch. */
vkm_status binding_submit_alone(vkm_client *client, const vkm_step *steps, size_t count,
                                vkm_job **job);

/* ---- Calls that return as soon as their jobs are queued ---- */

struct submitted_job {
    vkm_job *job;
    uint64_t id;         /* the id of the job's request */
    bool had_all_memory; /* No temporary buffer of the client was taking memory from the job. */
};

/* binding_queue_depth() says how many jobs the client can leave unfinished, with no risk that the
 * daemon refuses the next or that the library blocks. It is 0 if the daemon's limits are low. */
unsigned binding_queue_depth(const vkm_client *client);
/* binding_submit() is vkm_submit() for a job that does not use the poll descriptor. */
vkm_status binding_submit(vkm_client *client, const vkm_step *steps, size_t count,
                          struct submitted_job *submitted);
/* binding_fence() gives the id of a request that is answered once the daemon has queued or refused
 * request `id` and all before it. Through nng, whose replies keep no order, that is `id` itself. */
vkm_status binding_fence(vkm_client *client, uint64_t id, uint64_t *fence);
/* binding_await() gives VKM_OK once request `id` is answered, and until then VKM_PENDING. Several
 * threads may wait for one request, and another may free its job meanwhile. */
vkm_status binding_await(vkm_client *client, uint64_t id, int timeout_ms);

/* ---- Named buffers in a pool of workers ---- */

/* binding_open_named() is vkm_open_named(), and also gives the buffer's stamp. */
vkm_status binding_open_named(vkm_client *client, const char *name, vkm_tensor *tensor,
                              uint64_t *stamp);
/* binding_open_stamped() opens the buffer of that stamp, whatever has become of its name. */
vkm_status binding_open_stamped(vkm_client *client, uint64_t stamp, vkm_buffer **buffer);
/* binding_lock() locks a name until binding_unlock() or the connection's end. It gives VKM_EXISTS
 * if any of the user's clients, this one included, has the lock. */
vkm_status binding_lock(vkm_client *client, const char *name);
/* binding_unlock() does not wait for the daemon's answer. In a forked child it does nothing. */
void binding_unlock(vkm_client *client, const char *name);

/* ---- Taking a shared buffer away from a daemon that has stopped responding ---- */

/* binding_daemon_hangs() is true if the daemon takes over `timeout_ms` for a request that waits
 * behind no job. It is false if the daemon has gone. */
bool binding_daemon_hangs(vkm_client *client, int timeout_ms);
/* binding_alloc_detachable() makes a shared buffer that binding_detach() accepts. */
vkm_status binding_alloc_detachable(vkm_client *client, uint64_t size, vkm_buffer **buffer);
/* binding_detach() turns the buffer into private memory with the same address and bytes. No job may
 * name the buffer afterwards. It fails for lack of memory. */
bool binding_detach(vkm_buffer *buffer);
