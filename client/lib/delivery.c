#include "client/lib/delivery.h"

#include "client/lib/facts.h"
#include "client/lib/transfer.h"

static const msgpack_object *inline_data(const msgpack_object *reply,
                                         const struct binding *output) {
    return unpack_find_typed(steps_find_output(reply, output), "data", MSGPACK_OBJECT_BIN);
}

static bool fits(const struct layout *result, const struct layout *room, bool varies) {
    if (result->dtype != room->dtype || result->ndim != room->ndim)
        return false;
    for (uint32_t axis = 0; axis < room->ndim; axis++) {
        if (varies ? result->shape[axis] > room->shape[axis]
                   : result->shape[axis] != room->shape[axis])
            return false;
    }
    return true;
}

static bool take_true_shape(struct binding *output, const struct layout *result,
                            struct error *error) {
    /* The daemon would have refused it, but never learns how the caller's memory is laid out. */
    if (output->on_host && output->host.layout.pack_lanes)
        return FAIL(error, VKM_BAD_ARGUMENT,
                    "output %s of step %zu cannot be packed, since its length depends on the data",
                    output->name, output->step);
    output->layout = *result;
    if (output->on_host)
        host_shorten(&output->host, result->shape);
    return true;
}

static bool read_output(const msgpack_object *reply, struct binding *output, struct error *error) {
    struct layout result;
    if (!steps_read_result(reply, output, &result, error))
        return false;
    const msgpack_object *data = inline_data(reply, output);
    bool varies = output->may_vary && unpack_find(steps_find_output(reply, output), "varying_axes");
    if (!fits(&result, &output->layout, varies) ||
        (output->route == ROUTE_INLINE && !(data && data->via.bin.size == result.span)))
        return FAIL(error, VKM_BAD_MESSAGE, "the daemon's reply does not fit output %s of step %zu",
                    output->name, output->step);
    return !varies || take_true_shape(output, &result, error);
}

static const char *spilled_bytes(const struct binding *binding) {
    return binding->lender ? spilled_bytes(binding->lender) : binding->spilled;
}

static bool write_output(const vkm_job *job, const msgpack_object *reply,
                         const struct binding *output, struct error *error) {
    if (output->route == ROUTE_INLINE) {
        msgpack_object_bin data = inline_data(reply, output)->via.bin;
        host_scatter(&output->host, 0, data.ptr, data.size);
    } else if (output->route == ROUTE_STAGING) {
        host_scatter(&output->host, 0, job_staged_bytes(job, output), host_size(&output->host));
    } else if (spilled_bytes(output)) {
        host_scatter(&output->host, 0, spilled_bytes(output), host_size(&output->host));
    } else if (!transfer_download(job->client, output->handle, 0, &output->host, true, error)) {
        return false;
    }
    host_zero_padding(&output->host);
    return true;
}

/* Leaves `reply` NULL where it holds no data, stats or true lengths. The daemon has then said all
 * that matters by accepting the outputs' types and shapes. */
static bool read_reply(vkm_job *job, const msgpack_object **reply, struct error *error) {
    if (!job->bindings.any_in_reply && !job->bindings.any_may_vary && !job->wants_stats)
        return call_succeeded(job->call, error);
    *reply = call_reply(job->call, error);
    if (!*reply)
        return false;
    FOR_EACH_BINDING(binding, &job->bindings) {
        if (binding_is_delivered(binding) && !read_output(*reply, binding, error))
            return false;
    }
    return true;
}

bool deliver(vkm_job *job, struct error *error) {
    const msgpack_object *reply = NULL;
    if (!read_reply(job, &reply, error))
        return false;
    /* In the order of the steps, so that the last to write a byte wins. */
    FOR_EACH_BINDING(binding, &job->bindings) {
        if (binding->output && binding->on_host && !binding->is_replaced &&
            !write_output(job, reply, binding, error))
            return false;
    }
    const msgpack_object *stats = unpack_find_typed(reply, "stats", MSGPACK_OBJECT_MAP);
    if (stats)
        job->stats = facts_flatten(stats, error);
    return !stats || job->stats;
}
