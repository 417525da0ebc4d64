/* The daemon's buffers: the caller's, and by bare handle the library's own. */
#ifndef LIB_BUFFER_H
#define LIB_BUFFER_H

#include <msgpack.h>

#include "client/lib/client.h"

struct vkm_buffer {
    vkm_client *client;
    uint64_t handle;
    uint64_t size;
    bool is_temporary;      /* It was reserved through moving.h. */
    struct mapping mapping; /* of a shared buffer */
    LIST_ENTRY(vkm_buffer) entry;
};

bool buffer_check_range(const vkm_buffer *buffer, uint64_t offset, uint64_t size,
                        struct error *error);
/* A struct with no handle or size yet, which the client owns. Refuses a client that is unusable. */
vkm_buffer *buffer_create(vkm_client *client, struct error *error);
/* buffer_make() allocates a shared buffer of that kind, or with NULL one on the device. */
vkm_status buffer_make(vkm_client *client, uint64_t size, const enum mapping_kind *shared,
                       vkm_buffer **buffer);
/* Frees the struct and tells the daemon nothing. */
void buffer_forget(vkm_buffer *buffer);

enum move { MOVE_IN, MOVE_OUT, MOVE_FURTHER_OUT /* of something that has begun */ };
vkm_status buffer_move(vkm_buffer *buffer, uint64_t offset, const void *data, uint64_t size,
                       enum move move);

/* Maps new memory and starts `share`. The caller closes the mapping even if this fails. */
struct call *buffer_share(vkm_client *client, uint64_t size, enum mapping_kind kind,
                          struct mapping *mapping, struct error *error);
/* The handle in a reply. NULL fails and leaves `error` alone. */
bool buffer_read_handle(const msgpack_object *reply, uint64_t *handle, struct error *error);
/* Waits for the handle that the call brings, and frees the call. NULL fails as in call_reply(). */
bool buffer_take_handle(struct call *call, uint64_t *handle, struct error *error);
/* Does not wait for the daemon's answer. */
void buffer_release(vkm_client *client, uint64_t handle);

#endif
