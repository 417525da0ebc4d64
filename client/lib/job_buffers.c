#include "client/lib/job_buffers.h"

#include <stdlib.h>

#include "client/lib/buffer.h"
#include "client/lib/transfer.h"

static bool owns_buffer(const struct binding *binding) {
    return binding->route == ROUTE_TEMPORARY && !binding->lender;
}

/* Gives each owner its entry of `handles`, or without them a placeholder. */
static void set_handles(struct bindings *bindings, const uint64_t *handles) {
    FOR_EACH_BINDING(binding, bindings) {
        if (owns_buffer(binding))
            binding->handle = handles ? *handles++ : temporaries_placeholder(binding);
        else if (binding->route == ROUTE_TEMPORARY)
            binding->handle = binding->lender->handle;
    }
}

/* The steps are checked first, so all that can be refused cheaply is refused before any array is
 * sent. */
static bool reserve(vkm_job *job, const vkm_step *steps, size_t count, struct error *error) {
    struct reservation reservation = {.sizes =
                                          allocate(job->bindings.count, sizeof(uint64_t), error)};
    if (!reservation.sizes)
        return false;
    FOR_EACH_BINDING(binding, &job->bindings) {
        if (owns_buffer(binding))
            reservation.sizes[reservation.count++] = host_size(&binding->host);
        reservation.is_further |=
            binding->route == ROUTE_BUFFER && binding->tensor->buffer->is_temporary;
    }
    set_handles(&job->bindings, NULL);
    job->has_buffers = temporaries_reserve(
        job->client, steps_describe(job->client, steps, count, &job->bindings, error), &reservation,
        error);
    if (job->has_buffers)
        set_handles(&job->bindings, reservation.sizes);
    free(reservation.sizes);
    return job->has_buffers;
}

bool job_buffers_fill(vkm_job *job, const vkm_step *steps, size_t count, struct error *error) {
    if (!reserve(job, steps, count, error))
        return false;
    FOR_EACH_BINDING(binding, &job->bindings) {
        if (owns_buffer(binding) && !binding->output &&
            !transfer_upload(job->client, binding->handle, 0, &binding->host, error))
            return false;
    }
    return true;
}

static bool holds_output(const vkm_job *job, uint64_t handle) {
    FOR_EACH_BINDING(binding, &job->bindings) {
        if (binding->output && binding->handle == handle)
            return true;
    }
    return false;
}

/* The daemon keeps a freed buffer until the work on it has finished. */
static void release(vkm_job *job, struct binding *owner) {
    buffer_release(job->client, owner->handle);
    temporaries_count_freed(job->client);
    owner->handle = 0;
}

/* The read takes effect after the job, so this need not wait for the job's own reply. */
static bool spill(struct parked *parked) {
    vkm_job *job = (vkm_job *)parked;
    struct error unused;
    FOR_EACH_BINDING(binding, &job->bindings) {
        if (!owns_buffer(binding) || !binding->handle)
            continue;
        char *bytes = allocate_unset(host_size(&binding->host), &unused);
        const struct host_array copy = host_bytes(bytes, host_size(&binding->host));
        if (!bytes || !transfer_download(job->client, binding->handle, 0, &copy, true, &unused)) {
            free(bytes);
            return false;
        }
        binding->spilled = bytes;
        release(job, binding);
    }
    return true;
}

void job_buffers_park(vkm_job *job) {
    if (!job->has_buffers)
        return;
    FOR_EACH_BINDING(binding, &job->bindings) {
        if (owns_buffer(binding) && !holds_output(job, binding->handle))
            release(job, binding);
    }
    job->parked.spill = spill;
    /* The thread of a blocking call is sure to come for the results itself. */
    if (job->pollable)
        temporaries_park(job->client, &job->parked);
}

void job_buffers_unpark(vkm_job *job) {
    if (job->has_buffers)
        temporaries_unpark(job->client, &job->parked);
}

void job_buffers_release(vkm_job *job) {
    if (!job->has_buffers)
        return;
    job_buffers_unpark(job);
    FOR_EACH_BINDING(binding, &job->bindings) {
        if (owns_buffer(binding) && binding->handle)
            release(job, binding);
        free(binding->spilled);
        binding->spilled = NULL;
    }
    job->has_buffers = false;
}
