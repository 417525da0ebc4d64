#include "client/lib/steps.h"

#include "proto/dtype.h"

static void pack_data(struct packet *packet, const struct host_array *array) {
    size_t size = host_size(array);
    pack_key_bin(&packet->packer, "data", size);
    void *place = size ? packet_extend(packet, size) : NULL;
    if (place)
        host_gather(array, 0, place, size);
}

static inline void open_map(struct packet *packet, const char *name, size_t count) {
    packet_name(packet, name);
    msgpack_pack_map(&packet->packer, count);
}

/* pack_key_wide() for a constant name. */
static inline void pack_wide(struct packet *packet, const char *name, uint64_t value) {
    packet_name(packet, name);
    msgpack_pack_fix_uint64(&packet->packer, value);
}

static void pack_link(struct packet *packet, const struct binding *input) {
    msgpack_packer *packer = &packet->packer;
    const struct layout *layout = &input->layout;
    open_map(packet, input->name, input->is_view ? 4 + layout->has_strides : 2);
    pack_key_uint(packer, "step", input->source->step);
    pack_key_string(packer, "output", input->source->name);
    if (!input->is_view)
        return;
    pack_key_uints(packer, "shape", layout->shape, layout->ndim);
    pack_key_uint(packer, "offset", input->offset);
    if (layout->has_strides)
        pack_key_uints(packer, "strides", layout->strides, layout->ndim);
}

static void pack_tensor(struct packet *packet, const struct binding *binding) {
    msgpack_packer *packer = &packet->packer;
    const struct layout *layout = &binding->layout;
    if (layout->dtype == VKM_NO_DTYPE) {
        open_map(packet, binding->name, 0);
        return;
    }
    bool travels = packet->is_job && binding->route == ROUTE_INLINE;
    bool in_buffer = binding->handle != 0;
    bool has_data = travels && !binding->output;
    open_map(packet, binding->name,
             2 + layout->has_strides + (layout->pack_lanes ? 2 : 0) + has_data +
                 (in_buffer ? 2 : 0) + binding->is_new);
    packet_name(packet, "dtype");
    packet_name(packet, dtype_name(layout->dtype));
    pack_key_uints(packer, "shape", layout->shape, layout->ndim);
    if (layout->has_strides)
        pack_key_uints(packer, "strides", layout->strides, layout->ndim);
    if (layout->pack_lanes) {
        pack_key_int(packer, "pack_axis", layout->pack_axis);
        pack_key_uint(packer, "pack_lanes", layout->pack_lanes);
    }
    if (in_buffer) {
        pack_wide(packet, "buffer", binding->handle);
        pack_wide(packet, "offset", binding->offset);
    }
    if (binding->is_new)
        pack_key_bool(packer, "new", true);
    if (has_data)
        pack_data(packet, &binding->host);
    else if (travels)
        packet->reply_bytes += host_size(&binding->host);
}

static void pack_inputs(struct packet *packet, const struct binding *inputs, size_t count) {
    open_map(packet, "inputs", count);
    for (size_t i = 0; i < count; i++) {
        if (inputs[i].source)
            pack_link(packet, &inputs[i]);
        else
            pack_tensor(packet, &inputs[i]);
    }
}

static void pack_outputs(struct packet *packet, const struct binding *outputs, size_t count) {
    size_t delivered = 0;
    for (size_t i = 0; i < count; i++)
        delivered += binding_is_delivered(&outputs[i]);
    open_map(packet, "outputs", delivered);
    for (size_t i = 0; i < count; i++) {
        if (binding_is_delivered(&outputs[i]))
            pack_tensor(packet, &outputs[i]);
    }
}

static void pack_steps(struct packet *packet, const vkm_step *steps, size_t count,
                       const struct bindings *bindings) {
    msgpack_packer *packer = &packet->packer;
    const struct binding *next = bindings->items;
    packet_name(packet, "steps");
    msgpack_pack_array(packer, count);
    for (size_t i = 0; i < count; i++) {
        struct arg_counts counts = args_count(steps[i].args);
        msgpack_pack_map(packer, counts.options ? 4 : 3);
        packet_name(packet, "operation");
        pack_string(packer, steps[i].operation);
        if (counts.options) {
            open_map(packet, "options", counts.options);
            args_pack_options(packer, steps[i].args);
        }
        pack_inputs(packet, next, counts.inputs);
        pack_outputs(packet, next + counts.inputs, counts.outputs);
        next += counts.inputs + counts.outputs;
    }
}

struct call *steps_run(vkm_client *client, const vkm_step *steps, size_t count,
                       const struct bindings *bindings, const vkm_arg *options, bool pollable,
                       struct error *error) {
    struct packet packet;
    packet_begin(&packet, "run", 1 + args_count(options).options);
    packet.is_job = packet.needs_permit = true;
    packet.pollable = pollable;
    args_pack_options(&packet.packer, options);
    pack_steps(&packet, steps, count, bindings);
    return call_start(client, &packet, error);
}

struct call *steps_describe(vkm_client *client, const vkm_step *steps, size_t count,
                            const struct bindings *bindings, struct error *error) {
    struct packet packet;
    packet_begin(&packet, "describe", 1);
    pack_steps(&packet, steps, count, bindings);
    return call_start(client, &packet, error);
}

const msgpack_object *steps_find_output(const msgpack_object *reply, const struct binding *output) {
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

bool steps_read_result(const msgpack_object *reply, const struct binding *output,
                       struct layout *result, struct error *error) {
    if (steps_read_layout(steps_find_output(reply, output), result))
        return true;
    return FAIL(error, VKM_BAD_MESSAGE,
                "the daemon's reply has no known type and shape for output %s of step %zu",
                output->name, output->step);
}
