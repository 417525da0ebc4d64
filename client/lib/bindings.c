#include "client/lib/bindings.h"

#include <string.h>

#include "client/lib/buffer.h"
#include "client/lib/flow.h"
#include "client/lib/tensor.h"
#include "proto/bounds.h"
#include "proto/unpack.h"

/* The daemon cannot read the id of a message with too many values, and every later request would
 * wait for that id. A tensor takes at most 32 values, so this leaves half for all the rest. */
#define MAX_TENSORS (UNPACK_MAX_VALUES / 64)

static bool bind_place(struct binding *binding, const vkm_client *client, struct error *error) {
    const vkm_tensor *tensor = binding->tensor;
    if (!tensor_check_place(tensor, &binding->layout, client, error))
        return false;
    binding->is_new = binding->output && tensor->flags & VKM_TENSOR_NEW;
    if (binding->is_new && !tensor->buffer)
        return FAIL(error, VKM_BAD_ARGUMENT,
                    "VKM_TENSOR_NEW needs a buffer of vkm_buffer_declare()");
    if (tensor->buffer) {
        binding->route = ROUTE_BUFFER;
        binding->handle = tensor->buffer->handle;
        binding->offset = tensor->offset;
        return true;
    }
    if (binding->output && !layout_check_writable(&binding->layout, error))
        return false;
    binding->route = ROUTE_INLINE;
    binding->on_host = true;
    binding->host.data = tensor->data;
    binding->host.layout = binding->layout;
    if (binding->layout.has_strides || binding->layout.pack_lanes)
        binding->layout = host_compact(&binding->host);
    return true;
}

static bool bind_view(const struct bindings *bindings, struct binding *binding,
                      struct error *error) {
    if (binding->output)
        return FAIL(error, VKM_BAD_ARGUMENT, "a view can only be an input");
    if (!tensor_read_view(binding->tensor, &binding->layout, error))
        return false;
    binding->is_view = true;
    binding->offset = binding->tensor->offset;
    return flow_link(bindings, binding, binding->tensor->data) ||
           FAIL(error, VKM_BAD_ARGUMENT, "no earlier step writes the source of this view");
}

static bool bind_intermediate(const struct bindings *bindings, struct binding *binding,
                              struct error *error) {
    if (!tensor_check_intermediate(binding->tensor, error))
        return false;
    binding->route = ROUTE_KEPT;
    return binding->output || flow_link(bindings, binding, binding->tensor) ||
           FAIL(error, VKM_BAD_ARGUMENT,
                "no earlier step writes this intermediate, which is known by its address");
}

/* Without a client, the tensor is only to be described. */
static bool bind_tensor(const struct bindings *bindings, struct binding *binding,
                        const vkm_client *client, struct error *error) {
    const vkm_tensor *tensor = binding->tensor;
    if (!client && (binding->output || flow_link(bindings, binding, tensor)))
        return true;
    if (tensor->flags & VKM_TENSOR_VIEW)
        return bind_view(bindings, binding, error);
    if (tensor->flags & VKM_TENSOR_INTERMEDIATE)
        return bind_intermediate(bindings, binding, error);
    return tensor_read_layout(tensor, &binding->layout, error) &&
           (!client || bind_place(binding, client, error));
}

static struct binding *add_binding(struct bindings *bindings, const vkm_client *client, size_t step,
                                   const vkm_arg *arg, struct error *error) {
    struct binding *binding = &bindings->items[bindings->count++];
    memset(binding, 0, offsetof(struct binding, layout.shape));
    memcpy(binding->name, arg->name, strlen(arg->name) + 1);
    binding->step = step;
    binding->output = arg->kind == VKM_ARG_OUTPUT;
    binding->tensor = binding->output ? arg->value.output : (vkm_tensor *)arg->value.input;
    if (bind_tensor(bindings, binding, client, error))
        return binding;
    error_prefix(error, "%s %s", binding->output ? "output" : "input", binding->name);
    return NULL;
}

static bool bind_step(struct bindings *bindings, const vkm_client *client, const vkm_step *step,
                      size_t index, struct error *error) {
    const struct operation *operation = operation_find(step->operation, strlen(step->operation));
    /* An operation that is newer than this library may find a length too. */
    bool may_vary = !operation || operation->finds_length;
    FOR_EACH_ARG(arg, step->args) {
        if (arg->kind != VKM_ARG_INPUT)
            continue;
        struct binding *input = add_binding(bindings, client, index, arg, error);
        if (!input || (index > 0 && !flow_relate_input(bindings, input, error)))
            return false;
        may_vary |= input->source && input->source->may_vary;
    }
    FOR_EACH_ARG(arg, step->args) {
        if (arg->kind != VKM_ARG_OUTPUT)
            continue;
        struct binding *output = add_binding(bindings, client, index, arg, error);
        if (!output)
            return false;
        output->may_vary = may_vary;
        bindings->any_kept |= output->route == ROUTE_KEPT;
        if (!flow_relate_output(bindings, output, operation, error))
            return false;
    }
    bindings->any_may_vary |= may_vary;
    return true;
}

static bool fail_in_step(size_t index, size_t count, struct error *error) {
    if (count > 1)
        error_prefix(error, "step %zu", index);
    return false;
}

static bool bind_steps(struct bindings *bindings, const vkm_client *client, const vkm_step *steps,
                       size_t count, struct error *error) {
    if (count == 0)
        return FAIL(error, VKM_BAD_ARGUMENT, "a request needs at least one step");
    if (count > PROTO_MAX_STEPS)
        return FAIL(error, VKM_TOO_LARGE, "%zu steps are past the limit of %d", count,
                    PROTO_MAX_STEPS);
    if (!require(steps, "steps", error))
        return false;
    size_t tensors = 0;
    for (size_t i = 0; i < count; i++) {
        if (!require(steps[i].operation, "operation", error) || !args_check(steps[i].args, error))
            return fail_in_step(i, count, error);
        struct arg_counts counts = args_count(steps[i].args);
        if (client && counts.outputs == 0) {
            error_set(error, VKM_BAD_ARGUMENT, "no output is given");
            return fail_in_step(i, count, error);
        }
        tensors += counts.inputs + counts.outputs;
    }
    if (tensors > MAX_TENSORS)
        return FAIL(error, VKM_TOO_LARGE, "%zu tensors in one request are past the limit of %d",
                    tensors, MAX_TENSORS);
    bindings->items = allocate_unset(tensors * sizeof *bindings->items, error);
    for (size_t i = 0; bindings->items && i < count; i++) {
        if (!bind_step(bindings, client, &steps[i], i, error))
            return fail_in_step(i, count, error);
    }
    for (size_t i = 0; bindings->any_kept && i < count; i++) {
        if (!flow_check_unread(bindings, i, steps[i].args, error))
            return fail_in_step(i, count, error);
    }
    return bindings->items != NULL;
}

bool bindings_for_describe(struct bindings *bindings, const vkm_step *steps, size_t count,
                           struct error *error) {
    return bind_steps(bindings, NULL, steps, count, error);
}

bool bindings_for_run(struct bindings *bindings, const vkm_client *client, const vkm_step *steps,
                      size_t count, struct error *error) {
    return bind_steps(bindings, client, steps, count, error);
}
