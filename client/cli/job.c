#include "client/cli/job.h"

#include <string.h>
#include <unistd.h>

#include "client/cli/files/output.h"
#include "client/cli/launch.h"
#include "proto/dtype.h"

/* A daemon can leave between our connecting and its answering; twice running is rare. */
#define MAX_ATTEMPTS 4

struct job {
    const struct arguments *arguments;
    struct array inputs[OPERATION_MAX_INPUTS];
    struct array output;
    vkm_tensor input_tensors[OPERATION_MAX_INPUTS];
    vkm_tensor output_tensor;
    vkm_arg args[OPERATION_MAX_OPTIONS + OPERATION_MAX_INPUTS + 2];
    vkm_step step;
    vkm_client *client;
};

static vkm_tensor tensor_of(const struct array *array) {
    const struct layout *layout = &array->layout;
    vkm_tensor tensor = {.dtype = layout->dtype,
                         .ndim = layout->ndim,
                         .flags = layout->has_strides ? VKM_STRIDED : 0,
                         .pack_axis = (int16_t)layout->pack_axis,
                         .pack_lanes = (uint16_t)layout->pack_lanes,
                         .data = array->data};
    memcpy(tensor.shape, layout->shape, sizeof tensor.shape);
    memcpy(tensor.strides, layout->strides, sizeof tensor.strides);
    return tensor;
}

static bool read_inputs(struct job *job) {
    for (size_t i = 0; i < OPERATION_MAX_INPUTS; i++) {
        const struct input *input = &job->arguments->inputs[i];
        struct notes notes;
        struct error error;
        if (!input->path)
            continue;
        if (path_is_standard(input->path) && isatty(STDIN_FILENO))
            report("reading numbers from the terminal; end them with Ctrl-D");
        if (!input_read(input, &job->inputs[i], &notes, &error)) {
            report("%s: %s", input_name(input), error.message);
            if (i && strstr(error.message, " --"))
                report("for this file, such options start with --%s-",
                       spell(job->arguments->operation->inputs[i].name).text);
            return false;
        }
        for (size_t kind = 0; kind < NOTE_KINDS; kind++) {
            if (notes.of[kind].message[0])
                report("note: %s: %s", input_name(input), notes.of[kind].message);
        }
        job->input_tensors[i] = tensor_of(&job->inputs[i]);
    }
    return true;
}

static void make_step(struct job *job) {
    const struct arguments *arguments = job->arguments;
    const struct operation *operation = arguments->operation;
    vkm_arg *arg = job->args;
    for (size_t i = 0; i < OPERATION_MAX_OPTIONS; i++) {
        if (arguments->options[i].name)
            *arg++ = arguments->options[i];
    }
    for (size_t i = 0; i < OPERATION_MAX_INPUTS; i++) {
        if (arguments->inputs[i].path)
            *arg++ = vkm_input(operation->inputs[i].name, &job->input_tensors[i]);
    }
    *arg++ = vkm_output(operation->outputs[0].name, &job->output_tensor);
    *arg = vkm_end();
    job->step = (vkm_step){operation->name, job->args};
}

/* A raw result of a packed input's shape is packed like it, unless the options say otherwise. */
static bool allocate_output(struct job *job, struct error *error) {
    const struct layout *input = &job->inputs[0].layout;
    struct layout_options wanted = job->arguments->out_layout;
    struct layout *layout = &job->output.layout;
    *layout = (struct layout){.dtype = job->output_tensor.dtype, .ndim = job->output_tensor.ndim};
    memcpy(layout->shape, job->output_tensor.shape, sizeof layout->shape);
    if (job->arguments->out_format == FORMAT_RAW && input->pack_lanes && !wanted.has_pack_lanes &&
        !wanted.layout.has_strides && layout_same_shape(input, layout)) {
        wanted = (struct layout_options){.layout = *input, .stride_count = input->ndim};
        wanted.layout.has_strides = input->has_strides && layout_check_writable(input, error);
    }
    if (!layout_options_apply(&wanted, layout, error) || !layout_check_writable(layout, error) ||
        !array_allocate(&job->output, error))
        return false;
    job->output_tensor = tensor_of(&job->output);
    return true;
}

/* The daemon names an input's type without knowing that the user never chose it. */
static void explain_inferred_types(const struct job *job) {
    const struct tensor_spec *specs = job->arguments->operation->inputs;
    for (size_t i = 0; i < OPERATION_MAX_INPUTS; i++) {
        const struct array *array = &job->inputs[i];
        if (array->dtype_inferred && strstr(vkm_last_error(), dtype_name(array->layout.dtype)) &&
            (i || !job->arguments->inputs[1].path))
            report("%s is read as %s; --%s%sdtype picks another type",
                   input_name(&job->arguments->inputs[i]), dtype_name(array->layout.dtype),
                   i ? spell(specs[i].name).text : "", i ? "-" : "");
    }
}

static vkm_status run_step(const struct job *job) {
    const struct arguments *arguments = job->arguments;
    vkm_arg options[3], *option = options;
    if (arguments->priority)
        *option++ = vkm_int("priority", arguments->priority);
    if (arguments->deadline_us)
        *option++ = vkm_uint("deadline_us", arguments->deadline_us);
    *option = vkm_end();
    return vkm_run(job->client, &job->step, 1, options);
}

/* Sets *again, and says nothing, if the daemon has left. A job changes no input, so it can be
 * run again however far it got. */
static enum exit_status attempt(struct job *job, bool may_retry, bool *again) {
    struct error error;
    enum exit_status connected = launch_connect(job->arguments->address, &job->client);
    if (connected != EXIT_DONE)
        return connected;
    job->output_tensor = (vkm_tensor){0};
    vkm_status status = vkm_describe(job->client, &job->step, 1);
    if (status == VKM_OK && !allocate_output(job, &error)) {
        report("output: %s", error.message);
        return EXIT_FAILED;
    }
    if (status == VKM_OK)
        status = run_step(job);
    *again = may_retry && (status == VKM_STOPPING || status == VKM_NO_DAEMON);
    if (status == VKM_OK || *again)
        return EXIT_DONE;
    enum exit_status exit_status = report_call(status);
    if (status == VKM_BAD_ARGUMENT || status == VKM_UNSUPPORTED)
        explain_inferred_types(job);
    return exit_status;
}

static enum exit_status compute(struct job *job) {
    enum exit_status status = EXIT_DONE;
    bool on_demand = !launch_named_daemon(job->arguments->address);
    bool again = true;
    make_step(job);
    for (int attempts = 1; again; attempts++) {
        again = false;
        array_free(&job->output);
        status = attempt(job, on_demand && attempts < MAX_ATTEMPTS, &again);
        vkm_close(job->client);
        job->client = NULL;
    }
    return status;
}

enum exit_status job_run(const struct arguments *arguments) {
    struct job job = {.arguments = arguments};
    enum exit_status status = read_inputs(&job) ? compute(&job) : EXIT_FAILED;
    for (size_t i = 0; i < OPERATION_MAX_INPUTS; i++)
        array_free(&job.inputs[i]);
    const char *path = arguments->output;
    struct error error;
    if (status == EXIT_DONE && !output_write(path, arguments->out_format, &job.output, &error)) {
        report("%s: %s", path_is_standard(path) ? "standard output" : path, error.message);
        status = EXIT_FAILED;
    }
    array_free(&job.output);
    return status;
}
