#include "client/lib/encoding/operands.h"

#include <string.h>
#include <sys/param.h>

#include "proto/bounds.h"
#include "proto/operations.h"

/* ---- How operands relate to earlier ones ---- */

static void set_source(struct operand *input, struct operand *output) {
    input->storage = STORAGE_INTERNAL;
    input->source = output;
    output->is_read = true;
}

/* Makes the latest earlier output that is `tensor` the input's source, and is false if none is. */
static bool find_source(const struct operands *operands, struct operand *input,
                        const vkm_tensor *tensor) {
    for (struct operand *earlier = input; earlier != operands->items;) {
        earlier--;
        if (earlier->is_output && earlier->tensor == tensor) {
            set_source(input, earlier);
            return true;
        }
    }
    return false;
}

static bool overlap(const struct operand *a, const struct operand *b) {
    if (a->on_host && b->on_host)
        return host_overlap(&a->host, &b->host);
    return a->storage == STORAGE_BUFFER && b->storage == STORAGE_BUFFER && a->handle == b->handle &&
           MAX(a->offset, b->offset) < MIN(a->offset + a->layout.span, b->offset + b->layout.span);
}

/* An input has its source's type, so reading the same bytes as another type needs a buffer. */
static bool reinterpret(struct operand *input, struct operand *output, struct error *error) {
    if (output->may_vary)
        return BAD(error,
                   "input %s has another type than step %zu writes there, with a length that "
                   "may depend on the data",
                   input->name, output->step);
    input->storage = output->storage = STORAGE_TEMPORARY;
    input->alias_of = output;
    return true;
}

/* The caller's memory is written only after the last step, so the input must come from the step. */
static bool connect_in_host_memory(struct operand *input, struct operand *output,
                                   struct error *error) {
    if (!host_same_places(&output->host, &input->host))
        return BAD(error,
                   "input %s overlaps memory that step %zu writes, but is not the same "
                   "elements in the same bytes; use vkm_view() or a resident buffer",
                   input->name, output->step);
    if (input->layout.dtype != output->layout.dtype)
        return reinterpret(input, output, error);
    input->is_view = !input->layout.dense || !layout_same_shape(&input->layout, &output->layout);
    set_source(input, output);
    return true;
}

/* Sees that an input with memory of its own gets what earlier steps write there. */
static bool relate_input(const struct operands *operands, struct operand *input,
                         struct error *error) {
    /* An input in a buffer needs a source only to carry a length, or while the buffer is new. */
    if (!input->on_host && !(input->storage == STORAGE_BUFFER &&
                             (operands->any_may_vary || input->tensor->flags & VKM_TENSOR_NEW)))
        return true;
    for (struct operand *earlier = input; earlier != operands->items;) {
        earlier--;
        if (!earlier->is_output)
            continue;
        if (earlier->tensor == input->tensor && (earlier->may_vary || earlier->is_new)) {
            set_source(input, earlier);
            return true;
        }
        if (overlap(earlier, input))
            return !input->on_host || connect_in_host_memory(input, earlier, error);
    }
    return true;
}

static bool check_in_place(const struct operand *output, const struct operand *other,
                           const struct operation *operation, struct error *error) {
    if (other->is_output)
        return BAD(error, "output %s overlaps output %s", output->name, other->name);
    /* If this library does not know the operation, the output may replace any input. */
    const char *allowed =
        operation ? operation->inputs[operation_replaced_input(operation, output->name)].name
                  : other->name;
    if (!allowed)
        return BAD(error, "%s has no input %s", operation->name, other->name);
    if (other->layout.dense && host_same_places(&other->host, &output->host) &&
        strcmp(other->name, allowed) == 0)
        return true;
    return BAD(error,
               "output %s overlaps %s; it may only be input %s itself, with the same elements in "
               "the same bytes",
               output->name, other->name, allowed);
}

/* Lets an output share the storage of its input, or of that input's source. The job decides
 * later whether they keep sharing it. */
static void share_storage(struct operand *output, struct operand *input) {
    output->alias_of = input->source ? input->source : input;
    output->alias_of->is_overwritten = true;
}

/* Checks an output against its step's earlier operands. `operation` is NULL if it is unknown. */
static bool relate_output(const struct operands *operands, struct operand *output,
                          const struct operation *operation, struct error *error) {
    for (struct operand *other = operands->items; other != output; other++) {
        if (other->step != output->step)
            continue;
        if (output->storage == STORAGE_INTERNAL && other->is_output &&
            other->tensor == output->tensor)
            return BAD(error, "outputs %s and %s are the same intermediate", other->name,
                       output->name);
        if (!output->on_host || !overlap(other, output))
            continue;
        if (!check_in_place(output, other, operation, error))
            return false;
        if (!output->may_vary)
            share_storage(output, other);
    }
    return true;
}

/* True if omitting the output would change what its step means: an input of the same name needs
 * the output, and `out_dtype` applies to the indices if there are any. */
static bool changes_its_step(const struct operand *output, const vkm_arg *args) {
    return args_has_input(args, output->name) ||
           (strcmp(output->name, "indices") == 0 && vkm_arg_find(args, "out_dtype"));
}

/* The request omits an intermediate that no step reads. So once all steps are collected, this
 * refuses a step that cannot do without such an output. */
static bool check_unread_outputs(const struct operands *operands, size_t step, const vkm_arg *args,
                                 struct error *error) {
    const struct operand *unread = NULL;
    bool has_a_use = false;
    FOR_EACH_OPERAND(operand, operands) {
        if (operand->step != step || !operand->is_output)
            continue;
        if (operand_is_returned(operand) || operand->is_read)
            has_a_use = true;
        else if (!unread || changes_its_step(operand, args))
            unread = operand;
    }
    if (!unread || (has_a_use && !changes_its_step(unread, args)))
        return true;
    return BAD(error,
               "output %s: no later step reads this intermediate, and the step cannot do without "
               "it; a result that is wanted needs data or a buffer",
               unread->name);
}

/* ---- Collecting the operands ---- */

static bool read_memory(struct operand *operand, const vkm_client *client, struct error *error) {
    const vkm_tensor *tensor = operand->tensor;
    if (!tensor_check_memory(tensor, &operand->layout, client, error))
        return false;
    operand->is_new = operand->is_output && tensor->flags & VKM_TENSOR_NEW;
    if (operand->is_new && !tensor->buffer)
        return BAD(error, "VKM_TENSOR_NEW needs a buffer of vkm_buffer_declare()");
    if (tensor->buffer) {
        operand->storage = STORAGE_BUFFER;
        operand->handle = tensor->buffer->handle;
        operand->offset = tensor->offset;
        return true;
    }
    if (operand->is_output && !layout_check_writable(&operand->layout, error))
        return false;
    operand->storage = STORAGE_INLINE;
    operand->on_host = true;
    operand->host.data = tensor->data;
    operand->host.layout = operand->layout;
    if (operand->layout.has_strides || operand->layout.pack_lanes)
        operand->layout = host_drop_broadcasts(&operand->host);
    return true;
}

static bool read_view(const struct operands *operands, struct operand *operand,
                      struct error *error) {
    if (operand->is_output)
        return BAD(error, "a view can only be an input");
    if (!tensor_read_view(operand->tensor, &operand->layout, error))
        return false;
    operand->is_view = true;
    operand->offset = operand->tensor->offset;
    return find_source(operands, operand, operand->tensor->data) ||
           BAD(error, "no earlier step writes the source of this view");
}

static bool read_intermediate(const struct operands *operands, struct operand *operand,
                              struct error *error) {
    if (!tensor_check_intermediate(operand->tensor, error))
        return false;
    operand->storage = STORAGE_INTERNAL;
    return operand->is_output || find_source(operands, operand, operand->tensor) ||
           BAD(error, "no earlier step writes this intermediate, which is known by its address");
}

/* Without a client, the tensor is only to be described. */
static bool read_tensor(const struct operands *operands, struct operand *operand,
                        const vkm_client *client, struct error *error) {
    const vkm_tensor *tensor = operand->tensor;
    if (!client && (operand->is_output || find_source(operands, operand, tensor)))
        return true;
    if (tensor->flags & VKM_TENSOR_VIEW)
        return read_view(operands, operand, error);
    if (tensor->flags & VKM_TENSOR_INTERMEDIATE)
        return read_intermediate(operands, operand, error);
    return tensor_read_layout(tensor, &operand->layout, error) &&
           (!client || read_memory(operand, client, error));
}

static struct operand *add_operand(struct operands *operands, const vkm_client *client, size_t step,
                                   const vkm_arg *arg, struct error *error) {
    struct operand *operand = &operands->items[operands->count++];
    memset(operand, 0, offsetof(struct operand, layout.shape));
    memcpy(operand->name, arg->name, strlen(arg->name) + 1);
    operand->step = step;
    operand->is_output = arg->kind == VKM_ARG_OUTPUT;
    operand->tensor = operand->is_output ? arg->value.output : (vkm_tensor *)arg->value.input;
    if (read_tensor(operands, operand, client, error))
        return operand;
    error_prefix(error, "%s %s", operand->is_output ? "output" : "input", operand->name);
    return NULL;
}

static bool add_step(struct operands *operands, const vkm_client *client, const vkm_step *step,
                     size_t index, struct error *error) {
    const struct operation *operation = operation_find(step->operation, strlen(step->operation));
    /* An operation that is newer than this library may find a length too. */
    bool may_vary = !operation || operation->finds_length;
    FOR_EACH_ARG(arg, step->args) {
        if (arg->kind != VKM_ARG_INPUT)
            continue;
        struct operand *input = add_operand(operands, client, index, arg, error);
        if (!input || (index > 0 && !relate_input(operands, input, error)))
            return false;
        may_vary |= input->source && input->source->may_vary;
    }
    FOR_EACH_ARG(arg, step->args) {
        if (arg->kind != VKM_ARG_OUTPUT)
            continue;
        struct operand *output = add_operand(operands, client, index, arg, error);
        if (!output)
            return false;
        output->may_vary = may_vary;
        operands->any_intermediate |= output->storage == STORAGE_INTERNAL;
        if (!relate_output(operands, output, operation, error))
            return false;
    }
    operands->any_may_vary |= may_vary;
    return true;
}

static bool fail_in_step(size_t index, size_t count, struct error *error) {
    if (count > 1)
        error_prefix(error, "step %zu", index);
    return false;
}

bool operands_collect(struct operands *operands, const vkm_client *client, const vkm_step *steps,
                      size_t count, struct error *error) {
    if (count == 0)
        return BAD(error, "a request needs at least one step");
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
    if (tensors > OPERANDS_MAX_COUNT)
        return FAIL(error, VKM_TOO_LARGE, "%zu tensors in one request are past the limit of %d",
                    tensors, OPERANDS_MAX_COUNT);
    operands->items = allocate_unset(tensors * sizeof *operands->items, error);
    for (size_t i = 0; operands->items && i < count; i++) {
        if (!add_step(operands, client, &steps[i], i, error))
            return fail_in_step(i, count, error);
    }
    for (size_t i = 0; operands->any_intermediate && i < count; i++) {
        if (!check_unread_outputs(operands, i, steps[i].args, error))
            return fail_in_step(i, count, error);
    }
    return operands->items != NULL;
}
