/* The public calls on resident and shared buffers. These are their general forms. */
#pragma once

#include "client/lib/base/handles.h"
#include "client/lib/staging/transfer.h"

/* buffer_create() makes a buffer's struct, with no handle yet, if the client is usable. */
vkm_buffer *buffer_create(vkm_client *client, uint64_t size, struct error *error);
/* buffer_forget() frees the struct and its mapping, and tells the daemon nothing. */
void buffer_forget(vkm_buffer *buffer);
/* buffer_allocate() makes a shared buffer of that kind, or with MAPPING_NONE a resident buffer. */
vkm_status buffer_allocate(vkm_client *client, uint64_t size, enum mapping_kind kind,
                           vkm_buffer **buffer);
/* buffer_transfer() checks its arguments, and copies bytes to or from the buffer. */
vkm_status buffer_transfer(vkm_buffer *buffer, enum transfer_kind kind, uint64_t offset,
                           const void *data, uint64_t size);
