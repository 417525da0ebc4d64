#include "client/cli/job/operand.h"

#include <string.h>
#include <unistd.h>

#include "client/cli/files/number.h"
#include "client/cli/files/output.h"
#include "client/cli/job/missing.h"
#include "client/cli/job/overwrite.h"
#include "client/cli/job/roles.h"
#include "client/cli/session.h"
#include "proto/dtype.h"

_Static_assert(OPERATION_MAX_OUTPUTS <= OUTPUT_MAX_FILES, "each output may be a file");

vkm_tensor operand_tensor(const struct array *array, vkm_buffer *buffer) {
    const struct layout *layout = &array->layout;
    vkm_tensor tensor = {.dtype = layout->dtype,
                         .ndim = layout->ndim,
                         .flags = layout->has_strides ? VKM_TENSOR_STRIDED : 0,
                         .pack_axis = (int16_t)layout->pack_axis,
                         .pack_lanes = (uint16_t)layout->pack_lanes,
                         .data = array->data,
                         .buffer = buffer};
    memcpy(tensor.shape, layout->shape, sizeof tensor.shape);
    memcpy(tensor.strides, layout->strides, sizeof tensor.strides);
    return tensor;
}

struct layout operand_layout(const vkm_tensor *tensor) {
    struct layout layout = {.dtype = tensor->dtype, .ndim = tensor->ndim};
    memcpy(layout.shape, tensor->shape, sizeof layout.shape);
    return layout;
}

/* advise_on_other() adds a hint to the error about an input other than the first. */
static void advise_on_other(const struct arguments *arguments, size_t index, const char *message) {
    const struct input *input = &arguments->inputs[index];
    bool follows_main = role_follows_dtype(arguments->operation->inputs[index].role) &&
                        input->implied_dtype && !input->given.layout.dtype;
    if (follows_main && strstr(message, dtype_name(input->implied_dtype)))
        report("this file follows --%sdtype; --%sdtype picks another type",
               input_prefix(arguments->operation, roles_main_input(arguments->operation)).text,
               input_prefix(arguments->operation, index).text);
    else if (arguments_scalar_input(arguments) == index && number_form(input->path) != FORM_NONE)
        report("for a number, give --scalar %s", input->path);
}

/* True if another input reads a column of the same stream. The checks allow one such stream. */
static bool shares_stream(const struct arguments *arguments, size_t index) {
    const struct input *inputs = arguments->inputs;
    for (size_t i = 0; i < OPERATION_MAX_INPUTS; i++) {
        if (i != index && inputs[i].path && inputs_share_stream(&inputs[i], &inputs[index]))
            return true;
    }
    return false;
}

static bool read_file(const struct arguments *arguments, size_t index, struct block *stream,
                      struct array *array, struct error *error) {
    struct input input = arguments->inputs[index];
    input.shared_stream = shares_stream(arguments, index) ? stream : NULL;
    enum input_role role = index ? arguments->operation->inputs[index].role : ROLE_MAIN;
    if (path_is_standard(input.path) && !stream->bytes && isatty(STDIN_FILENO))
        report("reading numbers from the terminal; end them with Ctrl-D");
    if (!input_read(&input, array, error))
        return false;
    if (array->is_boolean && (role == ROLE_INDICES || role == ROLE_OFFSETS))
        return BAD(error, "true and false are not positions; compact selects by a mask");
    return role != ROLE_MASK ||
           roles_resolve_mask(array, input_dtype(&arguments->inputs[0]), error);
}

static bool read_files(const struct arguments *arguments, struct block *stream,
                       struct array arrays[]) {
    for (size_t i = 0; i < OPERATION_MAX_INPUTS; i++) {
        const struct input *input = &arguments->inputs[i];
        struct error error;
        if (!input->path || input_array_name(input))
            continue;
        if (!read_file(arguments, i, stream, &arrays[i], &error)) {
            arguments_report(arguments, i, &error);
            if (i)
                advise_on_other(arguments, i, error.message);
            return false;
        }
        if (!overwrite_check(arguments, i, &arrays[i]))
            return false;
    }
    return true;
}

bool operand_read(const struct arguments *arguments, struct array arrays[OPERATION_MAX_INPUTS]) {
    struct block stream = {0};
    bool good = read_files(arguments, &stream, arrays);
    free(stream.bytes);
    return good && missing_drop(arguments, arrays);
}

void operand_free(struct array arrays[OPERATION_MAX_INPUTS]) {
    for (size_t i = 0; i < OPERATION_MAX_INPUTS; i++)
        array_free(&arrays[i]);
}

enum exit_status operand_outcome(const vkm_client *client, vkm_status status, const char *name) {
    if (status != VKM_NOT_FOUND)
        return session_outcome(status, status == VKM_OK ? NULL : name);
    return EXIT_REPORTING("no array is named '%s'%s", name,
                          *name == '@'
                              ? "; an @ goes only before a name that stands in place of a file"
                          : client ? ""
                                   : ": no daemon is running, and names end with their daemon");
}

enum exit_status operand_open_name(vkm_client *client, const char *name, struct array *array,
                                   vkm_buffer **buffer) {
    vkm_tensor tensor = {0};
    struct error error;
    vkm_status status = client ? vkm_open_named(client, name, &tensor) : VKM_NOT_FOUND;
    if (status != VKM_OK)
        return operand_outcome(client, status, name);
    *array = (struct array){.layout = operand_layout(&tensor)};
    *buffer = tensor.buffer;
    if (layout_resolve(&array->layout, &error))
        return EXIT_DONE;
    return EXIT_REPORTING("%s: %s", name, error.message);
}

enum exit_status operand_open(vkm_client *client, const struct input *input, struct array *array,
                              vkm_buffer **buffer) {
    struct error error;
    enum exit_status status = operand_open_name(client, input_array_name(input), array, buffer);
    if (status == EXIT_FAILED && access(input->path, F_OK) == 0)
        report("for the file of that name, write ./%s", input->path);
    if (status != EXIT_DONE || input_apply_options(input, &array->layout, &error))
        return status;
    return EXIT_REPORTING("%s: %s", input->path, error.message);
}

vkm_status operand_publish(vkm_client *client, const char *name, const vkm_tensor *tensor) {
    return vkm_publish(client, name, tensor, VKM_ARGS(vkm_bool("replace", 1)));
}

bool operand_write(const struct arguments *arguments,
                   const struct array *const arrays[OPERATION_MAX_OUTPUTS]) {
    struct output_file files[OPERATION_MAX_OUTPUTS] = {0};
    size_t count = 0, culprit = 0;
    for (size_t i = 0; i < OPERATION_MAX_OUTPUTS; i++) {
        const struct output *output = &arguments->outputs[i];
        if (arrays[i])
            files[count++] = (struct output_file){output->path, output->format, arrays[i]};
    }
    struct error error;
    if (output_write(files, count, &culprit, &error))
        return true;
    return FAIL_REPORTING("%s: %s", output_name(files[culprit].path), error.message);
}
