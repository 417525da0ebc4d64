#include "client/cli/job/steps.h"

#include <assert.h>
#include <string.h>

#include "client/cli/session.h"
#include "proto/dtype.h"

void steps_open(struct steps *steps, const struct arguments *arguments, vkm_client *client) {
    steps->arguments = arguments;
    steps->client = client;
    steps->chain = vkm_chain_create(client);
    steps->status = VKM_OK;
    steps->tensor_count = 0;
}

void steps_close(struct steps *steps) {
    vkm_chain_free(steps->chain);
    steps->chain = NULL;
}

vkm_tensor *steps_tensor(struct steps *steps, vkm_tensor tensor) {
    assert(steps->tensor_count < STEPS_MAX_TENSORS);
    steps->tensors[steps->tensor_count] = tensor;
    return &steps->tensors[steps->tensor_count++];
}

vkm_tensor *steps_add(struct steps *steps, const char *operation, vkm_dtype out_dtype,
                      const vkm_arg *args) {
    vkm_arg all[STEP_MAX_ARGS + 1], *next = all;
    vkm_tensor *output = args->kind == VKM_ARG_OUTPUT ? args->value.output : NULL;
    if (!output) {
        output = steps_tensor(steps, vkm_intermediate());
        *next++ = vkm_output(operation_find(operation, strlen(operation))->outputs[0].name, output);
    }
    if (out_dtype)
        *next++ = vkm_text("out_dtype", dtype_name(out_dtype));
    for (; args->kind != VKM_ARG_END; args++)
        *next++ = *args;
    *next = vkm_end();
    vkm_chain_add(steps->chain, operation, all);
    return output;
}

vkm_tensor *steps_copy(struct steps *steps, const vkm_tensor *x, vkm_dtype out_dtype) {
    return steps_add(steps, "copy", out_dtype, VKM_ARGS(vkm_input("x", x)));
}

vkm_tensor *steps_map(struct steps *steps, const char *op, const vkm_tensor *a,
                      const vkm_tensor *b) {
    return steps_add(
        steps, "map", VKM_NO_DTYPE,
        VKM_ARGS(vkm_text("op", op), vkm_input("a", a), b ? vkm_input("b", b) : vkm_end()));
}

vkm_tensor *steps_map_scalar(struct steps *steps, const char *op, const vkm_tensor *a,
                             vkm_arg scalar) {
    return steps_add(steps, "map", VKM_NO_DTYPE,
                     VKM_ARGS(vkm_text("op", op), vkm_input("a", a), scalar));
}

vkm_tensor *steps_where(struct steps *steps, const vkm_tensor *condition, const vkm_tensor *a,
                        const vkm_tensor *b) {
    return steps_add(
        steps, "where", VKM_NO_DTYPE,
        VKM_ARGS(vkm_input("condition", condition), vkm_input("a", a), vkm_input("b", b)));
}

vkm_tensor *steps_gather(struct steps *steps, const vkm_tensor *x, const vkm_tensor *indices,
                         vkm_dtype out_dtype) {
    return steps_add(
        steps, "gather", out_dtype,
        VKM_ARGS(vkm_input("x", x), vkm_input("indices", indices), vkm_int("axis", 0)));
}

vkm_tensor *steps_spread_nan(struct steps *steps, const vkm_tensor *source, const vkm_tensor *x) {
    return steps_where(steps, steps_map(steps, "isnan", source, NULL), source, x);
}

const vkm_tensor *steps_flatten(struct steps *steps, const vkm_tensor *input,
                                const struct layout *layout) {
    if (!layout->dense)
        return steps_tensor(steps,
                            vkm_view(steps_copy(steps, input, VKM_NO_DTYPE), 1, &layout->elements));
    vkm_tensor vector = vkm_vector(layout->dtype, input->data, layout->elements);
    vector.buffer = input->buffer;
    return steps_tensor(steps, vector);
}

/* The user knows nothing of the steps, so a message loses its "step 2: ". */
static enum exit_status outcome(struct steps *steps, vkm_status status) {
    steps->status = status;
    const char *message = vkm_last_error(), *colon = strstr(message, ": ");
    if (status == VKM_OK || status_is_gone(status) || !colon ||
        strncmp(message, "step ", strlen("step ")) != 0)
        return session_outcome(status, NULL);
    return EXIT_REPORTING("%s", colon + strlen(": "));
}

enum exit_status steps_describe(struct steps *steps) {
    return outcome(steps, vkm_chain_describe(steps->chain));
}

enum exit_status steps_keep(struct steps *steps, vkm_tensor *output) {
    uint64_t size = dtype_size(output->dtype);
    for (uint32_t axis = 0; axis < output->ndim; axis++)
        size *= output->shape[axis];
    output->flags = VKM_TENSOR_NEW;
    return outcome(steps, vkm_buffer_declare(steps->client, size, &output->buffer));
}

enum exit_status steps_run(struct steps *steps) {
    const struct arguments *arguments = steps->arguments;
    vkm_arg options[3], *option = options;
    if (arguments->priority)
        *option++ = vkm_int("priority", arguments->priority);
    if (arguments->deadline_us)
        *option++ = vkm_uint("deadline_us", arguments->deadline_us);
    *option = vkm_end();
    enum exit_status status = outcome(steps, vkm_chain_run(steps->chain, options));
    for (size_t i = 0; i < steps->tensor_count; i++)
        steps->tensors[i].flags &= ~VKM_TENSOR_NEW;
    vkm_chain_free(steps->chain);
    steps->chain = vkm_chain_create(steps->client);
    return status;
}
