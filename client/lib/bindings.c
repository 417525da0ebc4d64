#include "client/lib/bindings.h"

#include <inttypes.h>
#include <string.h>

#include "client/lib/buffer.h"
#include "proto/bounds.h"
#include "proto/operations.h"
#include "proto/unpack.h"

/* The daemon cannot read the id of a message with too many values, and every later request would
 * wait for that id. A tensor takes at most 32 values, so this leaves half for all the rest. */
#define MAX_TENSORS (UNPACK_MAX_VALUES / 64)

/* Strides without their flag would give a wrong answer in silence. C order's own do no harm. */
static bool check_strides_are_used(const vkm_tensor *tensor, const struct layout *layout,
                                   struct error *error) {
    for (uint32_t axis = 0; axis < layout->ndim && layout->elements > 0; axis++) {
        uint64_t stride = tensor->strides[axis];
        if (stride && layout->shape[axis] > 1 && stride != layout->strides[axis])
            return FAIL(error, VKM_BAD_ARGUMENT, "strides are set, but flags lacks VKM_STRIDED");
    }
    return true;
}

static bool read_layout(const vkm_tensor *tensor, struct layout *layout, struct error *error) {
    if (tensor->flags & ~VKM_STRIDED)
        return FAIL(error, VKM_BAD_ARGUMENT, "flags 0x%" PRIx32 " are unknown to this library",
                    tensor->flags & ~VKM_STRIDED);
    for (size_t i = 0; i < sizeof tensor->reserved / sizeof *tensor->reserved; i++) {
        if (tensor->reserved[i])
            return FAIL(error, VKM_BAD_ARGUMENT,
                        "reserved is not zero: start a tensor from zeroes");
    }
    layout->dtype = tensor->dtype;
    layout->ndim = tensor->ndim;
    layout->has_strides = tensor->flags & VKM_STRIDED;
    layout->pack_axis = tensor->pack_axis;
    layout->pack_lanes = tensor->pack_lanes;
    memcpy(layout->shape, tensor->shape, sizeof layout->shape);
    memcpy(layout->strides, tensor->strides, sizeof layout->strides);
    return layout_resolve(layout, error) && check_strides_are_used(tensor, layout, error);
}

static bool bind_buffer(struct binding *binding, const vkm_client *client, const vkm_tensor *tensor,
                        struct error *error) {
    if (tensor->data)
        return FAIL(error, VKM_BAD_ARGUMENT, "both data and buffer are set");
    if (tensor->buffer->client != client)
        return FAIL(error, VKM_BAD_HANDLE, "the buffer belongs to another client");
    binding->route = ROUTE_BUFFER;
    binding->handle = tensor->buffer->handle;
    binding->offset = tensor->offset;
    return buffer_check_range(tensor->buffer, tensor->offset, binding->layout.span, error);
}

static bool bind_memory(struct binding *binding, const vkm_tensor *tensor, struct error *error) {
    if (!tensor->data && binding->layout.elements > 0)
        return FAIL(error, VKM_BAD_ARGUMENT, "data and buffer are both NULL");
    if (tensor->offset)
        return FAIL(error, VKM_BAD_ARGUMENT, "offset is set, but there is no buffer");
    if (binding->layout.span > UINTPTR_MAX - (uintptr_t)tensor->data)
        return FAIL(error, VKM_BAD_ARGUMENT, "the array reaches past the end of memory");
    if (binding->output && !layout_check_writable(&binding->layout, error))
        return false;
    binding->route = ROUTE_INLINE;
    binding->host.data = tensor->data;
    binding->host.layout = binding->layout;
    if (binding->layout.has_strides || binding->layout.pack_lanes)
        binding->layout = host_compact(&binding->host);
    return true;
}

/* Without a client, the tensor is only to be described. */
static bool bind_tensor(struct binding *binding, const vkm_client *client, const vkm_arg *arg,
                        struct error *error) {
    memcpy(binding->name, arg->name, strlen(arg->name) + 1);
    binding->output = arg->kind == VKM_ARG_OUTPUT;
    if (!client && binding->output)
        return true;
    const vkm_tensor *tensor = binding->output ? arg->value.output : arg->value.input;
    bool bound = read_layout(tensor, &binding->layout, error);
    if (bound && client) {
        bound = tensor->buffer ? bind_buffer(binding, client, tensor, error)
                               : bind_memory(binding, tensor, error);
    }
    if (!bound)
        error_prefix(error, "%s %s", binding->output ? "output" : "input", binding->name);
    return bound;
}

static bool on_host(const struct binding *binding) {
    return binding->route == ROUTE_INLINE || binding->route == ROUTE_TEMPORARY;
}

static void borrow(struct binding *binding, struct binding *lender) {
    binding->route = lender->route = ROUTE_TEMPORARY;
    binding->lender = lender;
}

/* The caller's memory is written only after the last step, so an input that an earlier step writes
 * must come from that step's buffer. */
static bool relate_input(const struct bindings *bindings, struct binding *input,
                         struct error *error) {
    for (struct binding *earlier = input; earlier != bindings->items;) {
        earlier--;
        if (!earlier->output || !on_host(earlier) || !host_overlap(&earlier->host, &input->host))
            continue;
        if (!host_same_places(&earlier->host, &input->host)) {
            return FAIL(error, VKM_BAD_ARGUMENT,
                        "input %s overlaps memory that step %zu writes, but is not the same "
                        "elements in the same bytes; pass it through a resident buffer",
                        input->name, earlier->step);
        }
        borrow(input, earlier);
        break;
    }
    return true;
}

/* An output may be an input itself, as in a buffer. It then has that input as its lender, and
 * routes_choose() decides whether they need a buffer at all. */
static bool relate_output(const struct bindings *bindings, struct binding *output,
                          const char *operation_name, struct error *error) {
    for (struct binding *other = bindings->items; other != output; other++) {
        if (other->step != output->step || !on_host(other) ||
            !host_overlap(&other->host, &output->host))
            continue;
        if (other->output)
            return FAIL(error, VKM_BAD_ARGUMENT, "output %s overlaps output %s", output->name,
                        other->name);
        const struct operation *operation = operation_find(operation_name, strlen(operation_name));
        /* Of an operation that this library does not know, any input will do. */
        const char *allowed =
            operation ? operation->inputs[operation_replaced_input(operation, output->name)].name
                      : other->name;
        if (!other->layout.dense || !host_same_places(&other->host, &output->host) ||
            strcmp(other->name, allowed) != 0) {
            return FAIL(error, VKM_BAD_ARGUMENT,
                        "output %s overlaps %s; it may only be input %s itself, with the same "
                        "elements in the same bytes",
                        output->name, other->name, allowed);
        }
        if (operation)
            output->lender = other;
    }
    return true;
}

static bool bind_kind(struct bindings *bindings, const vkm_client *client, const vkm_step *steps,
                      size_t index, vkm_arg_kind kind, struct error *error) {
    FOR_EACH_ARG(arg, steps[index].args) {
        if (arg->kind != kind)
            continue;
        struct binding *binding = &bindings->items[bindings->count++];
        memset(binding, 0, offsetof(struct binding, layout.shape));
        binding->step = index;
        if (!bind_tensor(binding, client, arg, error))
            return false;
        if (on_host(binding) &&
            !(binding->output ? relate_output(bindings, binding, steps[index].operation, error)
                              : relate_input(bindings, binding, error)))
            return false;
    }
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
        if (!bind_kind(bindings, client, steps, i, VKM_ARG_INPUT, error) ||
            !bind_kind(bindings, client, steps, i, VKM_ARG_OUTPUT, error))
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
