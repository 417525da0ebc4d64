#include "client/lib/frozen.h"

#include "client/lib/buffer.h"
#include "client/lib/call.h"

/* A connection's first request is its greeting, so cancelling that one changes nothing. */
#define GREETING_ID 1

bool frozen_daemon(vkm_client *client, int timeout_ms) {
    struct error unused;
    struct call *probe =
        client_usable(client, &unused) ? call_start_cancel(client, GREETING_ID, &unused) : NULL;
    bool is_frozen = probe && !call_wait(probe, timeout_ms);
    call_free(probe);
    return is_frozen;
}

vkm_status frozen_alloc_detachable(vkm_client *client, uint64_t size, vkm_buffer **buffer) {
    return buffer_make(client, size, &(enum mapping_kind){MAPPING_DETACHABLE}, buffer);
}

bool frozen_detach(vkm_buffer *buffer) {
    return mapping_detach(&buffer->mapping);
}
