/* Resident buffers: the caller's, and by bare handle the library's temporary ones. */
#ifndef LIB_BUFFER_H
#define LIB_BUFFER_H

#include "client/lib/client.h"
#include "client/lib/host.h"

struct vkm_buffer {
    vkm_client *client;
    uint64_t handle;
    uint64_t size;
    LIST_ENTRY(vkm_buffer) entry;
};

bool buffer_check_range(const vkm_buffer *buffer, uint64_t offset, uint64_t size,
                        struct error *error);
/* Frees the struct and tells the daemon nothing. */
void buffer_forget(vkm_buffer *buffer);

bool buffer_acquire(vkm_client *client, uint64_t size, uint64_t *handle, struct error *error);
/* Does not wait for the daemon's answer. */
void buffer_release(vkm_client *client, uint64_t handle);

/* These move the array's travelling form, in pieces, and block until it has all arrived. */
bool buffer_upload(vkm_client *client, uint64_t handle, uint64_t offset,
                   const struct host_array *array, struct error *error);
bool buffer_download(vkm_client *client, uint64_t handle, uint64_t offset,
                     const struct host_array *array, struct error *error);

#endif
