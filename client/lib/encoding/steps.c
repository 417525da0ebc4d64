#include "client/lib/encoding/steps.h"

#include "client/lib/connection/put.h"
#include "proto/dtype.h"

/* ---- The request ---- */

/* A tensor's name and map take less than this, but for its data. So do a step's own keys. */
#define MAX_TENSOR_BYTES (160 + (2 * VKM_MAX_DIMS + 3) * PUT_MAX_NUMBER_BYTES)

/* A writer puts steps into a message. For `prepare`, it numbers the tensors in place of giving
 * their handles and offsets. */
struct writer {
    struct message *message;
    bool with_data;
    bool prepares;
    size_t positions;
};

static char *put_reference(char *at, const struct operand *input) {
    const struct layout *layout = &input->layout;
    at = put_map(at, input->is_view ? 4 + layout->has_strides : 2);
    at = put_uint(put_key(at, "step"), input->source->step);
    at = put_name(put_key(at, "output"), input->source->name);
    if (!input->is_view)
        return at;
    at = put_uints(put_key(at, "shape"), layout->shape, layout->ndim);
    at = put_uint(put_key(at, "offset"), input->offset);
    return layout->has_strides ? put_uints(put_key(at, "strides"), layout->strides, layout->ndim)
                               : at;
}

/* The caller adds the key `data` if the tensor is to have it. */
static char *put_tensor(char *at, struct writer *writer, const struct operand *operand,
                        bool has_data) {
    const struct layout *layout = &operand->layout;
    if (layout->dtype == VKM_NO_DTYPE)
        return put_map(at, 0);
    const size_t place_keys = writer->prepares ? 1 : operand->handle ? 2 : has_data;
    at = put_map(at, 2 + layout->has_strides + (layout->pack_lanes ? 2 : 0) + place_keys +
                         operand->is_new);
    at = put_name(put_key(at, "dtype"), dtype_name(layout->dtype));
    at = put_uints(put_key(at, "shape"), layout->shape, layout->ndim);
    if (layout->has_strides)
        at = put_uints(put_key(at, "strides"), layout->strides, layout->ndim);
    if (layout->pack_lanes) {
        at = put_uint(put_key(at, "pack_axis"), (uint64_t)layout->pack_axis);
        at = put_uint(put_key(at, "pack_lanes"), layout->pack_lanes);
    }
    if (writer->prepares) {
        at = put_uint(put_key(at, "operand"), writer->positions++);
    } else if (operand->handle) {
        at = put_uint(put_key(at, "buffer"), operand->handle);
        at = put_uint(put_key(at, "offset"), operand->offset);
    }
    return operand->is_new ? put_true(put_key(at, "new")) : at;
}

static void pack_data(struct message *message, const struct host_array *array) {
    size_t size = host_size(array);
    pack_key_bin(&message->packer, "data", size);
    void *place = size ? message_extend(message, size) : NULL;
    if (place)
        host_gather(array, 0, place, size);
}

static void pack_operand(struct writer *writer, const struct operand *operand) {
    struct message *message = writer->message;
    const bool is_inline = writer->with_data && operand->storage == STORAGE_INLINE;
    char *at = message_reserve(message, MAX_TENSOR_BYTES);
    if (!at)
        return;
    at = put_name(at, operand->name);
    message_commit(message, operand->source ? put_reference(at, operand)
                                            : put_tensor(at, writer, operand,
                                                         is_inline && !operand->is_output));
    if (is_inline && operand->is_output)
        message->reply_bytes += host_size(&operand->host);
    else if (is_inline)
        pack_data(message, &operand->host);
}

/* The request leaves out an output that stays within the job. */
static bool is_sent(const struct operand *operand) {
    return operand->source || operand->storage != STORAGE_INTERNAL;
}

/* Writes the key and the map of a step's inputs or of its outputs. */
static inline void pack_operands(struct writer *writer, const char *key,
                                 const struct operand *operands, size_t count) {
    size_t sent = 0;
    for (size_t i = 0; i < count; i++)
        sent += is_sent(&operands[i]);
    char *at = message_reserve(writer->message, MAX_TENSOR_BYTES);
    if (at)
        message_commit(writer->message, put_map(put_key(at, key), sent));
    for (size_t i = 0; i < count; i++) {
        if (is_sent(&operands[i]))
            pack_operand(writer, &operands[i]);
    }
}

/* Writes the start of a step's map: its operation and its options. */
static void pack_operation(struct message *message, const vkm_step *step, size_t options) {
    char *at = message_reserve(message, MAX_TENSOR_BYTES);
    if (!at)
        return;
    at = put_key(put_map(at, options ? 4 : 3), "operation");
    const bool is_short = strlen(step->operation) <= ARGS_MAX_NAME;
    message_commit(message, is_short ? put_name(at, step->operation) : at);
    if (!is_short)
        pack_string(&message->packer, step->operation);
    if (options) {
        pack_key_map(&message->packer, "options", options);
        args_pack_options(&message->packer, step->args);
    }
}

/* Writes the list that is the value of the key `steps`. */
static void pack_steps(struct writer *writer, const vkm_step *steps, size_t count,
                       const struct operands *operands) {
    const struct operand *next = operands->items;
    char *at = message_reserve(writer->message, PUT_MAX_NUMBER_BYTES);
    if (at)
        message_commit(writer->message, put_list(at, count));
    for (size_t i = 0; i < count; i++) {
        struct arg_counts counts = args_count(steps[i].args);
        pack_operation(writer->message, &steps[i], counts.options);
        pack_operands(writer, "inputs", next, counts.inputs);
        pack_operands(writer, "outputs", next + counts.inputs, counts.outputs);
        next += counts.inputs + counts.outputs;
    }
}

/* Puts one option of a request into a prepared run's header. It is false for any that the header
 * cannot hold, which the daemon has to judge in an ordinary request. */
static bool set_option(struct prepared_run *run, const vkm_arg *option) {
    const bool is_natural =
        option->kind == VKM_ARG_UINT || (option->kind == VKM_ARG_INT && option->value.i >= 0);
    if (option->kind == VKM_ARG_BOOL && strcmp(option->name, "stats") == 0) {
        run->flags |= option->value.u ? PREPARED_STATS : 0;
        return true;
    }
    if (is_natural && strcmp(option->name, "deadline_us") == 0) {
        run->flags |= PREPARED_DEADLINE;
        run->deadline_us = option->value.u;
        return true;
    }
    run->priority = (int16_t)option->value.i;
    return (is_natural || option->kind == VKM_ARG_INT) && strcmp(option->name, "priority") == 0 &&
           run->priority == option->value.i && (run->priority >= 0) == is_natural;
}

bool steps_begin_prepared_run(struct message *message, const vkm_arg *options, bool pollable) {
    message_begin_run(message);
    message->checks_token = true;
    message->pollable = pollable;
    FOR_EACH_ARG(option, options) {
        if (!set_option(&message->run, option))
            return false;
    }
    return true;
}

void steps_list_operands(struct message *message, const struct operands *operands) {
    FOR_EACH_OPERAND(operand, operands) {
        const struct prepared_operand listed = {operand->handle, operand->offset};
        void *place =
            operand->storage == STORAGE_INTERNAL ? NULL : message_extend(message, sizeof listed);
        if (place)
            memcpy(place, &listed, sizeof listed);
    }
}

bool steps_begin_prepare(struct message *message, uint32_t number, const vkm_step *steps,
                         size_t count, const struct operands *operands) {
    message_begin(message, "prepare", 2);
    message->overtakes = true;
    pack_key_uint(&message->packer, "program", number);
    pack_string(&message->packer, "steps");
    const size_t start = message->size;
    pack_steps(&(struct writer){.message = message, .prepares = true}, steps, count, operands);
    if (message->size - start <= PROTO_MAX_PROGRAM_BYTES)
        return true;
    message_free(message);
    return false;
}

struct exchange *steps_start_run(struct connection *connection, const vkm_step *steps, size_t count,
                                 const struct operands *operands, const vkm_arg *options,
                                 bool pollable, struct error *error) {
    struct message message;
    message_begin(&message, "run", 1 + args_count(options).options);
    message.checks_token = true;
    message.pollable = pollable;
    args_pack_options(&message.packer, options);
    pack_string(&message.packer, "steps");
    pack_steps(&(struct writer){.message = &message, .with_data = true}, steps, count, operands);
    return exchange_start(connection, &message, error);
}

struct exchange *steps_start_describe(struct connection *connection, const vkm_step *steps,
                                      size_t count, const struct operands *operands,
                                      struct error *error) {
    struct message message;
    message_begin(&message, "describe", 1);
    pack_string(&message.packer, "steps");
    pack_steps(&(struct writer){.message = &message}, steps, count, operands);
    return exchange_start(connection, &message, error);
}

/* ---- The reply ---- */

/* Gives the reply's entry for an output, or NULL. */
static const msgpack_object *find_output(const msgpack_object *reply,
                                         const struct operand *output) {
    const msgpack_object *steps = unpack_find_typed(reply, "steps", MSGPACK_OBJECT_ARRAY);
    if (!steps || output->step >= steps->via.array.size)
        return NULL;
    return unpack_find(unpack_find(&steps->via.array.ptr[output->step], "outputs"), output->name);
}

static bool read_shape(const msgpack_object *shape, struct layout *layout) {
    if (!shape || shape->via.array.size > VKM_MAX_DIMS)
        return false;
    layout->ndim = shape->via.array.size;
    for (uint32_t axis = 0; axis < layout->ndim; axis++) {
        const msgpack_object *length = &shape->via.array.ptr[axis];
        if (length->type != MSGPACK_OBJECT_POSITIVE_INTEGER)
            return false;
        layout->shape[axis] = length->via.u64;
    }
    return true;
}

bool steps_read_layout(const msgpack_object *map, struct layout *layout) {
    const msgpack_object *dtype = unpack_find_typed(map, "dtype", MSGPACK_OBJECT_STR);
    *layout = (struct layout){0};
    if (dtype)
        layout->dtype = dtype_from_name(dtype->via.str.ptr, dtype->via.str.size);
    struct error unused;
    return read_shape(unpack_find_typed(map, "shape", MSGPACK_OBJECT_ARRAY), layout) &&
           layout_resolve(layout, &unused);
}

static bool read_result(const msgpack_object *reply, const struct operand *output,
                        struct layout *result, struct error *error) {
    if (steps_read_layout(find_output(reply, output), result))
        return true;
    return FAIL(error, VKM_BAD_MESSAGE,
                "the daemon's reply has no known type and shape for output %s of step %zu",
                output->name, output->step);
}

const msgpack_object *steps_inline_data(const msgpack_object *reply, const struct operand *output) {
    return unpack_find_typed(find_output(reply, output), "data", MSGPACK_OBJECT_BIN);
}

static bool fits(const struct layout *result, const struct layout *capacity, bool varies) {
    if (result->dtype != capacity->dtype || result->ndim != capacity->ndim)
        return false;
    for (uint32_t axis = 0; axis < capacity->ndim; axis++) {
        if (varies ? result->shape[axis] > capacity->shape[axis]
                   : result->shape[axis] != capacity->shape[axis])
            return false;
    }
    return true;
}

static bool take_true_shape(struct operand *output, const struct layout *result,
                            struct error *error) {
    /* The daemon refuses such an output, but never learns how the caller's memory is laid out. */
    if (output->on_host && output->host.layout.pack_lanes)
        return BAD(error,
                   "output %s of step %zu cannot be packed, since its length depends on the data",
                   output->name, output->step);
    output->layout = *result;
    if (output->on_host)
        host_shorten(&output->host, result->shape);
    return true;
}

static bool read_output(const msgpack_object *reply, struct operand *output, struct error *error) {
    struct layout result;
    if (!read_result(reply, output, &result, error))
        return false;
    const msgpack_object *data = steps_inline_data(reply, output);
    bool varies = output->may_vary && unpack_find(find_output(reply, output), "varying_axes");
    if (!fits(&result, &output->layout, varies) ||
        (output->storage == STORAGE_INLINE && !(data && data->via.bin.size == result.span)))
        return FAIL(error, VKM_BAD_MESSAGE, "the daemon's reply does not fit output %s of step %zu",
                    output->name, output->step);
    return !varies || take_true_shape(output, &result, error);
}

bool steps_read_results(const msgpack_object *reply, struct operands *operands,
                        struct error *error) {
    FOR_EACH_OPERAND(operand, operands) {
        if (operand_is_returned(operand) && !read_output(reply, operand, error))
            return false;
    }
    return true;
}

bool steps_read_description(const msgpack_object *reply, struct operands *operands,
                            struct error *error) {
    FOR_EACH_OPERAND(operand, operands) {
        if (operand->is_output && !read_result(reply, operand, &operand->layout, error))
            return false;
    }
    FOR_EACH_OPERAND(operand, operands) {
        if (!operand->is_output)
            continue;
        operand->tensor->dtype = operand->layout.dtype;
        operand->tensor->ndim = operand->layout.ndim;
        memcpy(operand->tensor->shape, operand->layout.shape, sizeof operand->tensor->shape);
    }
    return true;
}
