/* The calls that return with their result. */
#include <stdlib.h>
#include <string.h>

#include "client/lib/job.h"

static bool fill_outputs(const msgpack_object *reply, const vkm_step *steps,
                         const struct bindings *bindings, struct error *error) {
    FOR_EACH_BINDING(binding, bindings) {
        if (binding->output && !steps_read_result(reply, binding, &binding->layout, error))
            return false;
    }
    FOR_EACH_BINDING(binding, bindings) {
        if (!binding->output)
            continue;
        vkm_tensor *tensor = args_find_output(steps[binding->step].args, binding->name);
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
    bool described = reply && fill_outputs(reply, steps, &bindings, &error);
    call_free(call);
    free(bindings.items);
    return conclude(described, &error);
}

vkm_status vkm_run(vkm_client *client, const vkm_step *steps, size_t count, const vkm_arg *args) {
    vkm_job *job = NULL;
    vkm_status status = job_submit(client, steps, count, args, false, &job);
    if (status == VKM_OK)
        status = vkm_wait(job, -1);
    vkm_job_free(job);
    return status;
}

/* `output` is vkm_end() where `args` has them all. */
static vkm_status run_one(vkm_client *client, const char *operation, vkm_arg input, vkm_arg output,
                          const vkm_arg *args) {
    /* A list that is too long arrives cut, but still too long, so vkm_run() refuses it. */
    vkm_arg all[ARGS_MAX_COUNT + 2];
    all[0] = input;
    all[1] = output;
    size_t count = output.kind == VKM_ARG_END ? 1 : 2;
    FOR_EACH_ARG(arg, args) {
        if (count > ARGS_MAX_COUNT)
            break;
        all[count++] = *arg;
    }
    all[count] = vkm_end();
    return vkm_run(client, &(vkm_step){operation, all}, 1, NULL);
}

vkm_status vkm_scan(vkm_client *client, const vkm_tensor *x, vkm_tensor *out, const vkm_arg *args) {
    return run_one(client, "scan", vkm_input("x", x), vkm_output("out", out), args);
}

vkm_status vkm_sort_offset(vkm_client *client, const vkm_tensor *counts, vkm_tensor *out,
                           const vkm_arg *args) {
    return run_one(client, "sort_offset", vkm_input("counts", counts), vkm_output("out", out),
                   args);
}

vkm_status vkm_reduce(vkm_client *client, const vkm_tensor *x, vkm_tensor *out,
                      const vkm_arg *args) {
    return run_one(client, "reduce", vkm_input("x", x), vkm_output("out", out), args);
}

vkm_status vkm_softmax(vkm_client *client, const vkm_tensor *x, vkm_tensor *out,
                       const vkm_arg *args) {
    return run_one(client, "softmax", vkm_input("x", x), vkm_output("out", out), args);
}

vkm_status vkm_copy(vkm_client *client, const vkm_tensor *x, vkm_tensor *out, const vkm_arg *args) {
    return run_one(client, "copy", vkm_input("x", x), vkm_output("out", out), args);
}

static vkm_arg keys_if_any(vkm_tensor *keys) {
    return keys ? vkm_output("keys", keys) : vkm_end();
}

vkm_status vkm_sort(vkm_client *client, const vkm_tensor *x, vkm_tensor *keys,
                    const vkm_arg *args) {
    return run_one(client, "sort", vkm_input("x", x), keys_if_any(keys), args);
}

vkm_status vkm_topk(vkm_client *client, const vkm_tensor *x, vkm_tensor *keys,
                    const vkm_arg *args) {
    return run_one(client, "topk", vkm_input("x", x), keys_if_any(keys), args);
}

vkm_status vkm_histogram(vkm_client *client, const vkm_tensor *x, vkm_tensor *out,
                         const vkm_arg *args) {
    return run_one(client, "histogram", vkm_input("x", x), vkm_output("out", out), args);
}
