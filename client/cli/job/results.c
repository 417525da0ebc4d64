#include "client/cli/job/results.h"

#include <assert.h>

#include "client/cli/files/output.h"
#include "client/cli/job/operand.h"

void results_add(struct results *results, size_t output, vkm_tensor *tensor,
                 const char *const *words) {
    assert(results->count < RESULTS_MAX_COUNT);
    results->list[results->count++] = (struct result){output, tensor, {.words = words}};
}

void results_free(struct results *results) {
    for (; results->count; results->count--)
        array_free(&results->list[results->count - 1].array);
}

static const char *array_name(const struct result *result, const struct arguments *arguments) {
    return path_array_name(arguments->outputs[result->output].path);
}

/* A raw result of a packed input's shape is packed like it, unless the options say otherwise. */
static bool allocate(struct result *result, const struct arguments *arguments,
                     const struct array inputs[], struct error *error) {
    const struct operation *operation = arguments->operation;
    const struct output *output = &arguments->outputs[result->output];
    const struct layout *input = &inputs[operation_replaced_input(operation, output->name)].layout;
    struct layout_options wanted = output->layout;
    struct layout *layout = &result->array.layout;
    if (!output_check_type(output->format, result->tensor->dtype,
                           result->output ? "" : "give --out-dtype f32, or ", error))
        return false;
    *layout = operand_layout(result->tensor);
    if (output->format == FORMAT_RAW && input->pack_lanes && !wanted.has_pack_lanes &&
        !wanted.layout.has_strides && layout_same_shape(input, layout) &&
        !operation->finds_length) {
        wanted = (struct layout_options){.layout = *input, .stride_count = input->ndim};
        wanted.layout.has_strides = input->has_strides && layout_check_writable(input, error);
    }
    if (!layout_options_apply(&wanted, layout, error) || !layout_check_writable(layout, error) ||
        !array_allocate(&result->array, error))
        return false;
    *result->tensor = operand_tensor(&result->array, NULL);
    return true;
}

static enum exit_status place(struct result *result, struct steps *steps,
                              const struct array inputs[]) {
    const struct output *output = &steps->arguments->outputs[result->output];
    struct error error;
    if (result->array.words && !format_is_text(output->format))
        return EXIT_REPORTING("%s: the keys are text, which only .csv, .tsv or .txt can hold",
                              output_name(output->path));
    if (array_name(result, steps->arguments))
        return steps_keep(steps, result->tensor);
    if (allocate(result, steps->arguments, inputs, &error))
        return EXIT_DONE;
    return EXIT_REPORTING("%s: %s", output_name(output->path), error.message);
}

/* trim() shortens a vector to the true length, which the library has set in its tensor. A named
 * array holds its whole buffer, so a short one moves to a buffer of its own size. */
static enum exit_status trim(struct result *result, struct steps *steps) {
    vkm_tensor *tensor = result->tensor;
    struct error error;
    if (!tensor->buffer) {
        result->array.layout.shape[0] = tensor->shape[0];
        return layout_resolve(&result->array.layout, &error) ? EXIT_DONE
                                                             : EXIT_REPORTING("%s", error.message);
    }
    if (tensor->shape[0] * vkm_dtype_size(tensor->dtype) == vkm_buffer_size(tensor->buffer))
        return EXIT_DONE;
    result->tensor = steps_copy(steps, tensor, VKM_NO_DTYPE);
    *result->tensor = vkm_vector(tensor->dtype, NULL, tensor->shape[0]);
    enum exit_status status = steps_keep(steps, result->tensor);
    return status == EXIT_DONE ? steps_run(steps) : status;
}

enum exit_status results_run(struct results *results, struct steps *steps,
                             const struct array inputs[]) {
    enum exit_status status = EXIT_DONE;
    for (size_t i = 0; status == EXIT_DONE && i < results->count; i++)
        status = place(&results->list[i], steps, inputs);
    if (status == EXIT_DONE)
        status = steps_run(steps);
    bool varies = steps->arguments->operation->finds_length;
    return status == EXIT_DONE && varies ? trim(&results->list[0], steps) : status;
}

bool results_write(struct results *results, const struct arguments *arguments) {
    const struct array *arrays[OPERATION_MAX_OUTPUTS] = {0};
    for (size_t i = results->count; i-- > 0;) {
        struct result *result = &results->list[i];
        if (array_name(result, arguments))
            continue;
        result->array.next_column = arrays[result->output];
        arrays[result->output] = &result->array;
    }
    return operand_write(arguments, arrays);
}

vkm_status results_publish(const struct results *results, const struct arguments *arguments,
                           vkm_client *client) {
    for (size_t i = 0; i < results->count; i++) {
        const char *name = array_name(&results->list[i], arguments);
        vkm_status status = name ? operand_publish(client, name, results->list[i].tensor) : VKM_OK;
        if (status != VKM_OK) {
            report("%s: %s", name, vkm_last_error());
            return status;
        }
    }
    return VKM_OK;
}
