#include "client/cli/job.h"

#include <string.h>
#include <unistd.h>

#include "client/cli/files/npy.h"
#include "client/cli/files/output.h"
#include "client/cli/launch.h"
#include "proto/dtype.h"

/* A daemon can leave between our connecting and its answering; twice running is rare. */
#define MAX_ATTEMPTS 4

_Static_assert(OPERATION_MAX_INPUTS <= OUTPUT_MAX_FILES, "each input may have an output file");

struct job {
    const struct arguments *arguments;
    struct array inputs[OPERATION_MAX_INPUTS];
    struct array outputs[OPERATION_MAX_INPUTS];
    vkm_tensor input_tensors[OPERATION_MAX_INPUTS];
    vkm_tensor output_tensors[OPERATION_MAX_INPUTS];
    vkm_arg args[OPERATION_MAX_OPTIONS + 2 * OPERATION_MAX_INPUTS + 1];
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

static void free_arrays(struct array arrays[OPERATION_MAX_INPUTS]) {
    for (size_t i = 0; i < OPERATION_MAX_INPUTS; i++)
        array_free(&arrays[i]);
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
        if (arguments->outputs[i].name)
            *arg++ = vkm_output(arguments->outputs[i].name, &job->output_tensors[i]);
    }
    *arg = vkm_end();
    job->step = (vkm_step){operation->name, job->args};
}

/* A raw result of a packed input's shape is packed like it, unless the options say otherwise. */
static bool allocate_output(struct job *job, size_t index, struct error *error) {
    const struct output *output = &job->arguments->outputs[index];
    const struct layout *input = &job->inputs[index].layout;
    struct layout_options wanted = output->layout;
    struct array *array = &job->outputs[index];
    struct layout *layout = &array->layout;
    vkm_tensor *tensor = &job->output_tensors[index];
    if (output->format == FORMAT_NPY && !npy_holds(tensor->dtype))
        return FAIL(error, VKM_UNSUPPORTED, ".npy has no type for %s; %swrite raw data or text",
                    dtype_name(tensor->dtype), index ? "" : "give --out-dtype f32, or ");
    *layout = (struct layout){.dtype = tensor->dtype, .ndim = tensor->ndim};
    memcpy(layout->shape, tensor->shape, sizeof layout->shape);
    if (output->format == FORMAT_RAW && input->pack_lanes && !wanted.has_pack_lanes &&
        !wanted.layout.has_strides && layout_same_shape(input, layout)) {
        wanted = (struct layout_options){.layout = *input, .stride_count = input->ndim};
        wanted.layout.has_strides = input->has_strides && layout_check_writable(input, error);
    }
    if (!layout_options_apply(&wanted, layout, error) || !layout_check_writable(layout, error) ||
        !array_allocate(array, error))
        return false;
    *tensor = tensor_of(array);
    return true;
}

static bool allocate_outputs(struct job *job) {
    for (size_t i = 0; i < OPERATION_MAX_INPUTS; i++) {
        const struct output *output = &job->arguments->outputs[i];
        struct error error;
        if (output->name && !allocate_output(job, i, &error)) {
            report("%s: %s", output_name(output->path), error.message);
            return false;
        }
    }
    return true;
}

/* The input that the daemon's message is about: the first, unless it names another. */
static size_t blamed_input(const struct arguments *arguments, const char *message) {
    for (size_t i = 1; i < OPERATION_MAX_INPUTS; i++) {
        if (arguments->inputs[i].path && strstr(message, arguments->operation->inputs[i].name))
            return i;
    }
    return 0;
}

/* The daemon names an input's type without knowing that the user never chose it. */
static void explain_inferred_type(const struct job *job) {
    const struct arguments *arguments = job->arguments;
    size_t i = blamed_input(arguments, vkm_last_error());
    const char *type = dtype_name(job->inputs[i].layout.dtype);
    if (job->inputs[i].dtype_inferred && strstr(vkm_last_error(), type))
        report("%s is read as %s; --%s%sdtype picks another type",
               input_name(&arguments->inputs[i]), type,
               i ? spell(arguments->operation->inputs[i].name).text : "", i ? "-" : "");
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
    enum exit_status connected = launch_connect(job->arguments->address, &job->client);
    if (connected != EXIT_DONE)
        return connected;
    vkm_status status = vkm_describe(job->client, &job->step, 1);
    if (status == VKM_OK && !allocate_outputs(job))
        return EXIT_FAILED;
    if (status == VKM_OK)
        status = run_step(job);
    *again = may_retry && (status == VKM_STOPPING || status == VKM_NO_DAEMON);
    if (status == VKM_OK || *again)
        return EXIT_DONE;
    enum exit_status exit_status = report_call(status);
    if (status == VKM_BAD_ARGUMENT || status == VKM_UNSUPPORTED)
        explain_inferred_type(job);
    return exit_status;
}

static enum exit_status compute(struct job *job) {
    enum exit_status status = EXIT_DONE;
    bool on_demand = !launch_named_daemon(job->arguments->address);
    bool again = true;
    make_step(job);
    for (int attempts = 1; again; attempts++) {
        again = false;
        free_arrays(job->outputs);
        status = attempt(job, on_demand && attempts < MAX_ATTEMPTS, &again);
        vkm_close(job->client);
        job->client = NULL;
    }
    return status;
}

static bool write_outputs(const struct job *job) {
    struct output_file files[OPERATION_MAX_INPUTS] = {0};
    size_t count = 0, culprit = 0;
    for (size_t i = 0; i < OPERATION_MAX_INPUTS; i++) {
        const struct output *output = &job->arguments->outputs[i];
        if (output->name)
            files[count++] = (struct output_file){output->path, output->format, &job->outputs[i]};
    }
    struct error error;
    if (output_write(files, count, &culprit, &error))
        return true;
    report("%s: %s", output_name(files[culprit].path), error.message);
    return false;
}

enum exit_status job_run(const struct arguments *arguments) {
    struct job job = {.arguments = arguments};
    enum exit_status status = read_inputs(&job) ? compute(&job) : EXIT_FAILED;
    free_arrays(job.inputs);
    if (status == EXIT_DONE && !write_outputs(&job))
        status = EXIT_FAILED;
    free_arrays(job.outputs);
    return status;
}
