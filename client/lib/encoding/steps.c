#include "client/lib/encoding/steps.h"

#include "proto/dtype.h"

/* ---- The request ---- */

static void pack_data(struct message *message, const struct host_array *array) {
    size_t size = host_size(array);
    pack_key_bin(&message->packer, "data", size);
    void *place = size ? message_extend(message, size) : NULL;
    if (place)
        host_gather(array, 0, place, size);
}

static inline void open_map(struct message *message, const char *name, size_t count) {
    message_pack_name(message, name);
    msgpack_pack_map(&message->packer, count);
}

/* pack_wide() is a quicker pack_key_wide(), for a constant name. */
static inline void pack_wide(struct message *message, const char *name, uint64_t value) {
    message_pack_name(message, name);
    msgpack_pack_fix_uint64(&message->packer, value);
}

static void pack_reference(struct message *message, const struct operand *input) {
    msgpack_packer *packer = &message->packer;
    const struct layout *layout = &input->layout;
    open_map(message, input->name, input->is_view ? 4 + layout->has_strides : 2);
    pack_key_uint(packer, "step", input->source->step);
    pack_key_string(packer, "output", input->source->name);
    if (!input->is_view)
        return;
    pack_key_uints(packer, "shape", layout->shape, layout->ndim);
    pack_key_uint(packer, "offset", input->offset);
    if (layout->has_strides)
        pack_key_uints(packer, "strides", layout->strides, layout->ndim);
}

static void pack_tensor(struct message *message, const struct operand *operand, bool with_data) {
    msgpack_packer *packer = &message->packer;
    const struct layout *layout = &operand->layout;
    if (layout->dtype == VKM_NO_DTYPE) {
        open_map(message, operand->name, 0);
        return;
    }
    bool is_inline = with_data && operand->storage == STORAGE_INLINE;
    bool in_buffer = operand->handle != 0;
    bool has_data = is_inline && !operand->is_output;
    open_map(message, operand->name,
             2 + layout->has_strides + (layout->pack_lanes ? 2 : 0) + has_data +
                 (in_buffer ? 2 : 0) + operand->is_new);
    message_pack_name(message, "dtype");
    message_pack_name(message, dtype_name(layout->dtype));
    pack_key_uints(packer, "shape", layout->shape, layout->ndim);
    if (layout->has_strides)
        pack_key_uints(packer, "strides", layout->strides, layout->ndim);
    if (layout->pack_lanes) {
        pack_key_int(packer, "pack_axis", layout->pack_axis);
        pack_key_uint(packer, "pack_lanes", layout->pack_lanes);
    }
    if (in_buffer) {
        pack_wide(message, "buffer", operand->handle);
        pack_wide(message, "offset", operand->offset);
    }
    if (operand->is_new)
        pack_key_bool(packer, "new", true);
    if (has_data)
        pack_data(message, &operand->host);
    else if (is_inline)
        message->reply_bytes += host_size(&operand->host);
}

/* Writes the map of a step's inputs or of its outputs, but no output that stays within the job. */
static void pack_operands(struct message *message, const struct operand *operands, size_t count,
                          bool with_data) {
    size_t listed = 0;
    for (size_t i = 0; i < count; i++)
        listed += operands[i].source || operands[i].storage != STORAGE_INTERNAL;
    msgpack_pack_map(&message->packer, listed);
    for (size_t i = 0; i < count; i++) {
        if (operands[i].source)
            pack_reference(message, &operands[i]);
        else if (operands[i].storage != STORAGE_INTERNAL)
            pack_tensor(message, &operands[i], with_data);
    }
}

static void pack_steps(struct message *message, const vkm_step *steps, size_t count,
                       const struct operands *operands, bool with_data) {
    msgpack_packer *packer = &message->packer;
    const struct operand *next = operands->items;
    message_pack_name(message, "steps");
    msgpack_pack_array(packer, count);
    for (size_t i = 0; i < count; i++) {
        struct arg_counts counts = args_count(steps[i].args);
        msgpack_pack_map(packer, counts.options ? 4 : 3);
        message_pack_name(message, "operation");
        pack_string(packer, steps[i].operation);
        if (counts.options) {
            open_map(message, "options", counts.options);
            args_pack_options(packer, steps[i].args);
        }
        message_pack_name(message, "inputs");
        pack_operands(message, next, counts.inputs, with_data);
        message_pack_name(message, "outputs");
        pack_operands(message, next + counts.inputs, counts.outputs, with_data);
        next += counts.inputs + counts.outputs;
    }
}

struct exchange *steps_start_run(struct connection *connection, const vkm_step *steps, size_t count,
                                 const struct operands *operands, const vkm_arg *options,
                                 bool pollable, struct error *error) {
    struct message message;
    message_begin(&message, "run", 1 + args_count(options).options);
    message.checks_token = true;
    message.pollable = pollable;
    args_pack_options(&message.packer, options);
    pack_steps(&message, steps, count, operands, true);
    return exchange_start(connection, &message, error);
}

struct exchange *steps_start_describe(struct connection *connection, const vkm_step *steps,
                                      size_t count, const struct operands *operands,
                                      struct error *error) {
    struct message message;
    message_begin(&message, "describe", 1);
    pack_steps(&message, steps, count, operands, false);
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
