#include "client/cli/job/job.h"

#include <ctype.h>
#include <string.h>

#include "client/cli/files/output.h"
#include "client/cli/job/operand.h"
#include "client/cli/job/overflow.h"
#include "client/cli/job/roles.h"
#include "client/cli/session.h"
#include "proto/dtype.h"

/* One run of the operation. Each array has a tensor at the same index, which the step points to. */
struct job {
    const struct arguments *arguments;
    struct array inputs[OPERATION_MAX_INPUTS];
    struct array outputs[OPERATION_MAX_INPUTS];
    vkm_tensor input_tensors[OPERATION_MAX_INPUTS];
    vkm_tensor output_tensors[OPERATION_MAX_INPUTS];
    vkm_arg args[OPERATION_MAX_OPTIONS + 2 * OPERATION_MAX_INPUTS + 1];
    vkm_step step;
};

static enum exit_status bind_inputs(struct job *job, vkm_client *client) {
    vkm_buffer *buffers[OPERATION_MAX_INPUTS] = {0};
    for (size_t i = 0; i < OPERATION_MAX_INPUTS; i++) {
        const struct input *input = &job->arguments->inputs[i];
        enum exit_status status = input_array_name(input)
                                      ? operand_open(client, input, &job->inputs[i], &buffers[i])
                                      : EXIT_DONE;
        if (status != EXIT_DONE)
            return status;
    }
    if (!roles_fit_inputs(job->arguments, job->inputs))
        return EXIT_FAILED;
    for (size_t i = 0; i < OPERATION_MAX_INPUTS; i++)
        job->input_tensors[i] = operand_tensor(&job->inputs[i], buffers[i]);
    return EXIT_DONE;
}

/* make_step() builds the job's step. `out_dtype` may be VKM_NO_DTYPE, and must be if the user gave
 * --out-dtype. */
static void make_step(struct job *job, vkm_dtype out_dtype) {
    const struct arguments *arguments = job->arguments;
    const struct operation *operation = arguments->operation;
    vkm_arg *arg = job->args;
    if (out_dtype)
        *arg++ = vkm_text("out_dtype", dtype_name(out_dtype));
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
    if (!output_check_type(output->format, tensor->dtype, index ? "" : "give --out-dtype f32, or ",
                           error))
        return false;
    *layout = operand_layout(tensor);
    if (output->format == FORMAT_RAW && input->pack_lanes && !wanted.has_pack_lanes &&
        !wanted.layout.has_strides && layout_same_shape(input, layout) &&
        !job->arguments->operation->finds_length) {
        wanted = (struct layout_options){.layout = *input, .stride_count = input->ndim};
        wanted.layout.has_strides = input->has_strides && layout_check_writable(input, error);
    }
    if (!layout_options_apply(&wanted, layout, error) || !layout_check_writable(layout, error) ||
        !array_allocate(array, error))
        return false;
    *tensor = operand_tensor(array, NULL);
    return true;
}

static bool allocate_outputs(struct job *job) {
    for (size_t i = 0; i < OPERATION_MAX_INPUTS; i++) {
        const struct output *output = &job->arguments->outputs[i];
        struct error error;
        if (output->name && !allocate_output(job, i, &error))
            return FAIL_REPORTING("%s: %s", output_name(output->path), error.message);
    }
    return true;
}

/* trim_result() shortens the result's array to the true length, which the library set in its
 * tensor. */
static bool trim_result(struct job *job) {
    struct layout *layout = &job->outputs[0].layout;
    struct error error;
    layout->shape[0] = job->output_tensors[0].shape[0];
    if (layout_resolve(layout, &error))
        return true;
    return FAIL_REPORTING("%s", error.message);
}

static bool mentions(const char *message, const char *word) {
    for (const char *at = message; (at = strstr(at, word)); at++) {
        if ((at == message || !isalnum((unsigned char)at[-1])) &&
            !isalnum((unsigned char)at[strlen(word)]))
            return true;
    }
    return false;
}

/* The daemon's message is about the first input, unless it names another. */
static size_t input_of_message(const struct arguments *arguments, const char *message) {
    for (size_t i = 1; i < OPERATION_MAX_INPUTS; i++) {
        if (arguments->inputs[i].path && mentions(message, arguments->operation->inputs[i].name))
            return i;
    }
    return 0;
}

/* The daemon refuses an input's type or shape without knowing that the command inferred it, so
 * explain_refusal() adds the flag that chooses another. */
static void explain_refusal(const struct job *job, const char *message) {
    const struct arguments *arguments = job->arguments;
    size_t i = input_of_message(arguments, message);
    const struct input *input = &arguments->inputs[i];
    const struct array *array = &job->inputs[i];
    struct short_text prefix = input_prefix(arguments->operation, i);
    const char *type = dtype_name(array->layout.dtype);
    if (array->dtype_inferred && mentions(message, type))
        report("%s is read as %s; --%sdtype picks another type", input_name(input), type,
               prefix.text);
    else if (input_array_name(input) && mentions(message, type))
        report("%s holds %s; put's --dtype picks the type of text", input->path, type);
    else if (i && array->from_text && array->layout.ndim == 2 && arguments->inputs[0].text.column)
        report("%s is read whole for %s; --%scolumn picks one column", input_name(input),
               input_label(arguments->operation, i).text, prefix.text);
}

static vkm_status run_steps(const struct arguments *arguments, vkm_client *client,
                            const vkm_step *steps, size_t count) {
    vkm_arg options[3], *option = options;
    if (arguments->priority)
        *option++ = vkm_int("priority", arguments->priority);
    if (arguments->deadline_us)
        *option++ = vkm_uint("deadline_us", arguments->deadline_us);
    *option = vkm_end();
    return vkm_run(client, steps, count, options);
}

/* run_estimate() runs the job again in the estimate's float type. A product's input is converted
 * first, because the daemon would multiply integers in f64, which not every device has. */
static vkm_status run_estimate(struct job *job, vkm_client *client, const struct array *estimate) {
    vkm_dtype dtype = estimate->layout.dtype;
    const vkm_tensor x = job->input_tensors[0];
    make_step(job, dtype);
    job->output_tensors[0] = operand_tensor(estimate, NULL);
    if (dtype == VKM_F64)
        return run_steps(job->arguments, client, &job->step, 1);
    job->input_tensors[0] = vkm_intermediate();
    const vkm_step steps[] = {
        {"copy", VKM_ARGS(vkm_input("x", &x), vkm_output("out", &job->input_tensors[0]),
                          vkm_text("out_dtype", dtype_name(dtype)))},
        job->step};
    return run_steps(job->arguments, client, steps, 2);
}

static enum exit_status check_overflow(struct job *job, vkm_client *client) {
    const struct array *result = &job->outputs[0];
    const char *type = dtype_name(result->layout.dtype);
    if (overflow_left_f64(job->arguments, job->inputs, result))
        return EXIT_REPORTING(
            "the result overflows f64; give --out-dtype f64 to have inf or nan in its place");
    struct array estimate = {.layout = result->layout};
    struct error error;
    estimate.layout.dtype =
        overflow_estimate_dtype(job->arguments, job->inputs, result->layout.dtype);
    if (!estimate.layout.dtype)
        return EXIT_DONE;
    if (!layout_resolve(&estimate.layout, &error) || !array_allocate(&estimate, &error))
        return EXIT_REPORTING("%s", error.message);
    enum exit_status status = session_outcome(run_estimate(job, client, &estimate), NULL);
    if (status == EXIT_DONE && overflow_happened(result, &estimate)) {
        report("the result overflows %s; give --out-dtype f64 to round it, or --out-dtype %s to "
               "let it wrap",
               type, type);
        status = EXIT_FAILED;
    }
    array_free(&estimate);
    return status;
}

/* A job changes no input, so it can be run again however far it got. */
static enum exit_status run_once(vkm_client *client, void *context) {
    struct job *job = context;
    operand_free(job->outputs);
    enum exit_status result = bind_inputs(job, client);
    if (result != EXIT_DONE)
        return result;
    make_step(job, overflow_wide_dtype(job->arguments, job->inputs));
    vkm_status status = vkm_describe(client, &job->step, 1);
    if (status == VKM_OK && !allocate_outputs(job))
        return EXIT_FAILED;
    if (status == VKM_OK)
        status = run_steps(job->arguments, client, &job->step, 1);
    result = session_outcome(status, NULL);
    if (status == VKM_BAD_ARGUMENT || status == VKM_UNSUPPORTED)
        explain_refusal(job, vkm_last_error());
    if (status == VKM_OK && job->arguments->operation->finds_length && !trim_result(job))
        return EXIT_FAILED;
    return status == VKM_OK ? check_overflow(job, client) : result;
}

enum exit_status job_run(const struct arguments *arguments) {
    struct job job = {.arguments = arguments};
    enum exit_status status = EXIT_FAILED;
    /* A daemon that has just started has no names. */
    bool may_start = true;
    for (size_t i = 0; i < OPERATION_MAX_INPUTS; i++)
        may_start &= !input_array_name(&arguments->inputs[i]);
    if (operand_read(arguments, job.inputs))
        status = session_run(arguments->address, may_start, run_once, &job);
    operand_free(job.inputs);
    if (status == EXIT_DONE && !operand_write(arguments, job.outputs))
        status = EXIT_FAILED;
    operand_free(job.outputs);
    return status;
}
