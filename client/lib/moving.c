#include "client/lib/moving.h"

#include <stdlib.h>

#include "client/lib/buffer.h"
#include "client/lib/steps.h"

void moving_grow_staging(vkm_client *client, uint64_t size) {
    if (!client_inherited(client))
        call_free_with(client, NULL, staging_reserve(client, size, true));
}

vkm_status moving_declare(vkm_client *client, uint64_t size, vkm_buffer **buffer) {
    struct error error;
    *buffer = buffer_create(client, &error);
    if (*buffer) {
        (*buffer)->size = size;
        (*buffer)->handle = temporaries_placeholder(*buffer);
    }
    return conclude(*buffer != NULL, &error);
}

/* Lists each declared buffer once, with its size. */
static void list_declared(const struct bindings *bindings, vkm_buffer **buffers,
                          struct reservation *reservation) {
    FOR_EACH_BINDING(binding, bindings) {
        vkm_buffer *buffer = binding->route == ROUTE_BUFFER ? binding->tensor->buffer : NULL;
        size_t place = 0;
        while (place < reservation->count && buffers[place] != buffer)
            place++;
        if (buffer && buffer->handle == temporaries_placeholder(buffer) &&
            place == reservation->count) {
            buffers[place] = buffer;
            reservation->sizes[reservation->count++] = buffer->size;
        }
    }
}

vkm_status moving_reserve(vkm_client *client, const vkm_step *steps, size_t count) {
    struct error error;
    struct bindings bindings = {0};
    struct reservation reservation = {0};
    vkm_buffer **buffers = NULL;
    bool reserved = client_usable(client, &error) &&
                    bindings_for_run(&bindings, client, steps, count, &error) &&
                    (buffers = allocate(bindings.count, sizeof(vkm_buffer *), &error)) &&
                    (reservation.sizes = allocate(bindings.count, sizeof(uint64_t), &error));
    if (reserved) {
        list_declared(&bindings, buffers, &reservation);
        reserved = temporaries_reserve(
            client, steps_describe(client, steps, count, &bindings, &error), &reservation, &error);
    }
    for (size_t i = 0; reserved && i < reservation.count; i++) {
        buffers[i]->handle = reservation.sizes[i];
        buffers[i]->is_temporary = true;
    }
    free(reservation.sizes);
    free(buffers);
    free(bindings.items);
    return conclude(reserved, &error);
}

vkm_status moving_read(vkm_buffer *buffer, uint64_t offset, void *data, uint64_t size,
                       bool is_result) {
    return buffer_move(buffer, offset, data, size, is_result ? MOVE_FURTHER_OUT : MOVE_OUT);
}

vkm_status moving_submit_alone(vkm_client *client, const vkm_step *steps, size_t count,
                               vkm_job **job) {
    temporaries_exclude(client);
    vkm_status status = vkm_submit(client, steps, count, NULL, job);
    temporaries_admit(client);
    return status;
}
