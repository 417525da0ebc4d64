#include "client/cli/job/job.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/job/operand.h"
#include "client/cli/job/overflow.h"
#include "client/cli/job/roles.h"
#include "client/cli/session.h"
#include "proto/dtype.h"

/* Times are stored as integers, with NaT as the least, so their sort or mean as numbers is wrong.
 * check_numbers() refuses such a named array, unless its --dtype asks for the stored numbers. */
static bool check_numbers(const struct job *job, size_t index, const vkm_buffer *buffer) {
    const char *type = vkm_buffer_logical_type(buffer);
    if (!*type || strcmp(type, "bool") == 0 || job->arguments->inputs[index].given.layout.dtype)
        return true;
    struct error error;
    error_set(&error, VKM_BAD_ARGUMENT,
              "it holds %s, and the command computes only on numbers; --dtype %s takes the numbers "
              "that are stored",
              type, dtype_name(job->inputs[index].layout.dtype));
    return arguments_report(job->arguments, index, &error);
}

static enum exit_status bind_inputs(struct job *job, vkm_client *client) {
    vkm_buffer *buffers[OPERATION_MAX_INPUTS] = {0};
    for (size_t i = 0; i < OPERATION_MAX_INPUTS; i++) {
        const struct input *input = &job->arguments->inputs[i];
        enum exit_status status = input_array_name(input)
                                      ? operand_open(client, input, &job->inputs[i], &buffers[i])
                                      : EXIT_DONE;
        if (status != EXIT_DONE)
            return status;
        if (!check_numbers(job, i, buffers[i]))
            return EXIT_FAILED;
    }
    if (!roles_fit_inputs(job->arguments, job->inputs) ||
        !overflow_check_stored(job->arguments, job->inputs))
        return EXIT_FAILED;
    for (size_t i = 0; i < OPERATION_MAX_INPUTS; i++)
        job->tensors[i] = operand_tensor(&job->inputs[i], buffers[i]);
    return EXIT_DONE;
}

void *job_allocate(struct job *job, uint64_t count, size_t size) {
    job->parameters = calloc(count, size);
    if (!job->parameters)
        report("no memory for %" PRIu64 " numbers", count);
    return job->parameters;
}

vkm_tensor *job_add_main(struct job *job, const char *operation, const vkm_arg *args) {
    vkm_tensor *result =
        steps_add(&job->steps, operation, overflow_result_dtype(job->arguments, job->inputs), args);
    job->main_operation = operation;
    job->main_result = result;
    for (size_t i = 0; i == 0 || args[i - 1].kind != VKM_ARG_END; i++)
        job->main_args[i] = args[i];
    return result;
}

enum exit_status job_plan_operation(struct job *job) {
    const struct arguments *arguments = job->arguments;
    const struct operation *operation = arguments->operation;
    vkm_arg args[STEP_MAX_ARGS + 1], *arg = args;
    for (size_t i = 0; i < OPERATION_MAX_OUTPUTS; i++) {
        if (!arguments->outputs[i].name)
            continue;
        vkm_tensor *output = steps_tensor(&job->steps, vkm_intermediate());
        *arg++ = vkm_output(arguments->outputs[i].name, output);
        results_add(&job->results, i, output, NULL);
    }
    for (size_t i = 0; i < OPERATION_MAX_OPTIONS; i++) {
        if (arguments->options[i].name && operation->options[i].id != OPTION_OUT_DTYPE)
            *arg++ = arguments->options[i];
    }
    for (size_t i = 0; i < OPERATION_MAX_INPUTS; i++) {
        if (arguments->inputs[i].path)
            *arg++ = vkm_input(operation->inputs[i].name, &job->tensors[i]);
    }
    *arg = vkm_end();
    job_add_main(job, operation->name, args);
    return EXIT_DONE;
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
    const struct chain_command *chain = arguments->chain;
    const char *advice = chain && chain->advise ? chain->advise(job) : NULL;
    if (!input->path)
        return;
    if (advice)
        report("%s", advice);
    else if (array->dtype_inferred && mentions(message, type))
        report("%s is read as %s; --%sdtype picks another type", input_name(input), type,
               prefix.text);
    else if (input_array_name(input) && mentions(message, type))
        report("%s holds %s; put's --dtype picks the type of text", input->path, type);
    else if (i && array->from_text && array->layout.ndim == 2 && arguments->inputs[0].text.column)
        report("%s is read whole for %s; --%scolumn picks one column", input_name(input),
               input_label(arguments->operation, i).text, prefix.text);
}

static enum exit_status compute(struct job *job) {
    const struct chain_command *chain = job->arguments->chain;
    enum exit_status status = chain ? chain->plan(job) : job_plan_operation(job);
    if (status == EXIT_DONE)
        status = steps_describe(&job->steps);
    if (status != EXIT_DONE)
        return status;
    struct overflow_counts counts = {0};
    const vkm_tensor *result = job->main_result;
    if (result)
        overflow_watch(&job->steps, job->inputs, &(vkm_step){job->main_operation, job->main_args},
                       result, &counts);
    status = results_run(&job->results, &job->steps, job->inputs);
    return status == EXIT_DONE && result && !overflow_check(&counts, result->dtype) ? EXIT_FAILED
                                                                                    : status;
}

static bool publishes(const struct arguments *arguments) {
    bool has_name = false;
    for (size_t i = 0; i < OPERATION_MAX_OUTPUTS; i++)
        has_name |= path_array_name(arguments->outputs[i].path) != NULL;
    return has_name;
}

/* deliver() writes the files first, since that is likelier to fail. Its caller must not try again,
 * or standard output would be written twice. */
static enum exit_status deliver(struct job *job, vkm_client *client) {
    return results_write(&job->results, job->arguments) &&
                   results_publish(&job->results, job->arguments, client) == VKM_OK
               ? EXIT_DONE
               : EXIT_FAILED;
}

/* A job changes no input, so it can be run again however far it got. */
static enum exit_status run_once(vkm_client *client, void *context) {
    struct job *job = context;
    results_free(&job->results);
    steps_open(&job->steps, job->arguments, client);
    enum exit_status status = bind_inputs(job, client);
    if (status == EXIT_DONE)
        status = compute(job);
    if (job->steps.status == VKM_BAD_ARGUMENT || job->steps.status == VKM_UNSUPPORTED)
        explain_refusal(job, vkm_last_error());
    steps_close(&job->steps);
    free(job->parameters);
    job->parameters = NULL;
    return status == EXIT_DONE && publishes(job->arguments) ? deliver(job, client) : status;
}

enum exit_status job_run(const struct arguments *arguments) {
    /* The struct is large, and the command must run on a stack of 64 KiB. */
    static struct job job;
    job.arguments = arguments;
    enum exit_status status = EXIT_FAILED;
    /* A daemon that has just started has no names. */
    bool may_start = true;
    for (size_t i = 0; i < OPERATION_MAX_INPUTS; i++)
        may_start &= !input_array_name(&arguments->inputs[i]);
    if (operand_read(arguments, job.inputs))
        status = session_run(arguments->address, may_start, run_once, &job);
    /* Without names to publish, a slow reader of the output holds up no connection. */
    if (status == EXIT_DONE && !publishes(arguments))
        status = deliver(&job, NULL);
    results_free(&job.results);
    operand_free(job.inputs);
    return status;
}
