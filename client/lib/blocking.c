/* The calls that return with their result. */
#include <stdlib.h>
#include <string.h>

#include "client/lib/job.h"

static bool fill_outputs(const msgpack_object *reply, const struct bindings *bindings,
                         struct error *error) {
    FOR_EACH_BINDING(binding, bindings) {
        if (binding->output && !steps_read_result(reply, binding, &binding->layout, error))
            return false;
    }
    FOR_EACH_BINDING(binding, bindings) {
        if (!binding->output)
            continue;
        vkm_tensor *tensor = binding->tensor;
        tensor->dtype = binding->layout.dtype;
        tensor->ndim = binding->layout.ndim;
        memcpy(tensor->shape, binding->layout.shape, sizeof tensor->shape);
    }
    return true;
}

vkm_status vkm_describe(vkm_client *client, const vkm_step *steps, size_t count) {
    struct error error;
    struct bindings bindings = {0};
    struct call *call = NULL;
    if (client_usable(client, &error) && bindings_for_describe(&bindings, steps, count, &error))
        call = steps_describe(client, steps, count, &bindings, &error);
    const msgpack_object *reply = call_reply(call, &error);
    bool described = reply && fill_outputs(reply, &bindings, &error);
    call_free(call);
    free(bindings.items);
    return conclude(described, &error);
}

/* The latest step to write a tensor counts. One whose shape stays is not written, as threads may
 * share it. */
static void set_true_shapes(const struct bindings *bindings) {
    FOR_EACH_BINDING(binding, bindings) {
        if (!binding_is_delivered(binding))
            continue;
        size_t size = binding->layout.ndim * sizeof *binding->layout.shape;
        if (memcmp(binding->tensor->shape, binding->layout.shape, size) != 0)
            memcpy(binding->tensor->shape, binding->layout.shape, size);
    }
}

/* A chain whose lengths vary may be refused after its first steps have written to buffers. */
static bool can_run_again(const vkm_job *job) {
    FOR_EACH_BINDING(binding, &job->bindings) {
        if (binding->output && binding->route == ROUTE_BUFFER && job->bindings.any_may_vary)
            return false;
    }
    return true;
}

vkm_status vkm_run(vkm_client *client, const vkm_step *steps, size_t count, const vkm_arg *args) {
    vkm_job *job = NULL;
    vkm_status status = job_begin(client, steps, count, args, false, &job);
    if (status != VKM_OK)
        return status;
    status = vkm_wait(job, -1);
    /* Other threads' large arrays may have left no room for the job's scratch. */
    if (temporaries_may_be_cause(client, status) && !job->bindings.any_temporary &&
        can_run_again(job)) {
        vkm_job_free(job);
        temporaries_exclude(client);
        status = job_begin(client, steps, count, args, false, &job);
        temporaries_admit(client);
        if (status == VKM_OK)
            status = vkm_wait(job, -1);
    }
    if (status == VKM_OK && job->bindings.any_may_vary)
        set_true_shapes(&job->bindings);
    vkm_job_free(job);
    return status;
}
