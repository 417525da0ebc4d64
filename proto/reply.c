#include "proto/reply.h"

#include <endian.h>
#include <string.h>

#include "proto/bounds.h"
#include "proto/dtype.h"
#include "proto/printable.h"

static int write_bytes(void *context, const char *bytes, size_t size) {
    struct reply_writer *writer = context;
    if (writer->bytes && size)
        memcpy(writer->bytes + writer->size, bytes, size);
    writer->size += size;
    return 0;
}

msgpack_packer *reply_writer_start(struct reply_writer *writer, void *bytes) {
    *writer = (struct reply_writer){.bytes = bytes};
    msgpack_packer_init(&writer->packer, writer, write_bytes);
    return &writer->packer;
}

void reply_pack_ok(msgpack_packer *packer, uint64_t id, size_t more) {
    struct success_head head = SUCCESS_HEAD;
    const uint64_t wide_id = htobe64(id);
    memcpy(head.id, &wide_id, sizeof head.id);
    msgpack_pack_map(packer, 3 + more);
    packer->callback(packer->data, (const char *)&head, sizeof head);
}

void reply_pack_error(msgpack_packer *packer, uint64_t id, const struct error *error) {
    /* A long message may have been cut within a character. */
    char message[sizeof error->message];
    printable_copy(message, sizeof message, error->message, strlen(error->message));
    msgpack_pack_map(packer, 4);
    pack_key_uint(packer, "id", id);
    pack_key_uint(packer, "version", PROTO_VERSION);
    pack_key_string(packer, "status", status_name(error->status));
    pack_key_string(packer, "message", message);
}

void reply_pack_data(msgpack_packer *packer, const struct request *request, const void *data) {
    reply_pack_ok(packer, request->id, 1);
    pack_key_bin(packer, "data", request->size);
    msgpack_pack_bin_body(packer, data, request->size);
}

static size_t count_tensors(const struct tensor_spec *specs) {
    size_t count = 0;
    while (specs[count].name)
        count++;
    return count;
}

static bool is_listed(const struct operand *output) {
    return output->given && !output->unlisted;
}

static void pack_varying_axes(msgpack_packer *packer, uint32_t axes) {
    pack_key_array(packer, "varying_axes", (size_t)__builtin_popcount(axes));
    for (; axes; axes &= axes - 1)
        msgpack_pack_int(packer, __builtin_ctz(axes));
}

void reply_pack_type(msgpack_packer *packer, const struct layout *layout) {
    pack_key_string(packer, "dtype", dtype_name(layout->dtype));
    pack_key_uints(packer, "shape", layout->shape, layout->ndim);
}

static void pack_outputs(msgpack_packer *packer, const struct step *step, bool ran) {
    const struct tensor_spec *specs = step->operation->outputs;
    size_t count = 0;
    for (size_t i = 0; specs[i].name; i++)
        count += is_listed(&step->outputs[i]);
    pack_key_map(packer, "outputs", count);
    for (size_t i = 0; specs[i].name; i++) {
        const struct operand *output = &step->outputs[i];
        if (!is_listed(output))
            continue;
        bool has_data = ran && !output->buffer;
        pack_key_map(packer, specs[i].name, 2 + (output->capacity_axes != 0) + has_data);
        reply_pack_type(packer, &output->layout);
        if (output->capacity_axes)
            pack_varying_axes(packer, output->capacity_axes);
        if (has_data) {
            pack_key_bin(packer, "data", output->layout.span);
            msgpack_pack_bin_body(packer, output->data, output->layout.span);
        }
    }
}

void reply_pack_steps(msgpack_packer *packer, const struct request *request,
                      const struct reply_stats *stats) {
    bool describes = request->command == COMMAND_DESCRIBE;
    reply_pack_ok(packer, request->id, 1 + describes + request->stats);
    if (describes)
        pack_key_uint(packer, "scratch_bytes", request->size);
    pack_key_array(packer, "steps", request->step_count);
    for (uint32_t i = 0; i < request->step_count; i++) {
        msgpack_pack_map(packer, 1);
        pack_outputs(packer, &request->steps[i], request->command == COMMAND_RUN);
    }
    if (request->stats) {
        pack_key_map(packer, "stats", 4);
        pack_key_uint(packer, "queue_ns", stats->queue_ns);
        pack_key_uint(packer, "batch_jobs", stats->batch_jobs);
        pack_key_uint(packer, "batch_clients", stats->batch_clients);
        pack_key_uint(packer, "gpu_ns", stats->gpu_ns);
    }
}

static void pack_tensor_names(msgpack_packer *packer, const char *key,
                              const struct tensor_spec *specs) {
    pack_key_array(packer, key, count_tensors(specs));
    for (size_t i = 0; specs[i].name; i++)
        pack_string(packer, specs[i].name);
}

void reply_pack_operations(msgpack_packer *packer) {
    pack_key_map(packer, "operations", OPERATION_COUNT);
    for (int i = 0; i < OPERATION_COUNT; i++) {
        const struct operation *operation = &operations[i];
        pack_key_map(packer, operation->name, 3);
        pack_tensor_names(packer, "inputs", operation->inputs);
        pack_tensor_names(packer, "outputs", operation->outputs);
        size_t count = 0;
        while (operation->options[count].name)
            count++;
        pack_key_array(packer, "options", count);
        for (size_t option = 0; option < count; option++)
            pack_string(packer, operation->options[option].name);
    }
}
