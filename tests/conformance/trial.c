#include "trial.h"

#include <stdlib.h>
#include <string.h>

#include "data.h"
#include "reference.h"
#include "reference_keys.h"
#include "transcript.h"

void call_init(struct call *call, const struct spec *spec, const vkm_tensor *x,
               const vkm_tensor *second, vkm_tensor *outputs) {
    spec_options(spec, &call->options);
    size_t count = call->options.count;
    memcpy(call->args, call->options.args, count * sizeof call->args[0]);
    call->args[count++] = vkm_input(spec->operation == SORT_OFFSET ? "counts" : "x", x);
    if (spec->mask_dtype || spec->values_dtype)
        call->args[count++] = vkm_input(spec->mask_dtype ? "mask" : "values", second);
    for (enum output output = OUT; output < OUTPUTS; output++)
        if (spec_output_type(spec, output))
            call->args[count++] = vkm_output(spec_output_name(spec, output), &outputs[output]);
    call->args[count] = vkm_end();
    call->step = (vkm_step){operation_names[spec->operation], call->args};
}

vkm_status call_run(struct run *run, const struct spec *spec, const vkm_tensor *x,
                    vkm_tensor *out) {
    struct call call;
    call_init(&call, spec, x, NULL, out);
    return vkm_run(run->client, &call.step, 1, NULL);
}

static bool check_reference(struct run *run, const struct spec *spec, const void *x,
                            const void *second, const void *const *results) {
    if (run->transcript->replaying)
        return true;
    if (spec_sorts(spec))
        return reference_check_sort(run, spec, x, second, results);
    if (spec->operation == HISTOGRAM)
        return reference_check_histogram(run, spec, x, results[OUT]);
    return reference_check(run, spec, x, second, results[OUT]);
}

bool check_result(struct run *run, const struct spec *spec, const void *x, const void *mask,
                  const void *result, const void *bytes, uint64_t size) {
    const void *results[OUTPUTS] = {result};
    return transcript_note(run, bytes, size) && check_reference(run, spec, x, mask, results);
}

static bool create_input(struct run *run, struct array *array, vkm_dtype type,
                         const struct shape *shape, struct place place, void **values,
                         struct random *random) {
    if (!array_create(run, array, type, shape, place, *values, random))
        return false;
    if (place.layout == BROADCAST) { /* its elements have overwritten each other */
        free(*values);
        *values = array_elements(array);
    }
    return true;
}

static bool create_inputs(struct run *run, struct trial *trial, struct random *random) {
    const struct spec *spec = &trial->spec;
    struct array *inputs = trial->inputs;
    void **given = trial->given;
    bool passed = true;
    given[0] = data_input(spec, random);
    if (spec->mask_dtype) {
        given[1] = data_mask(spec, random);
        passed = create_input(run, &inputs[1], spec->mask_dtype, &spec->mask_shape, spec->mask,
                              &given[1], random);
    } else if (spec->values_dtype) {
        given[1] = data_values(spec, random);
        passed = create_input(run, &inputs[1], spec->values_dtype, &spec->shape, spec->values,
                              &given[1], random);
    }
    return passed &&
           create_input(run, &inputs[0], spec->dtype, &spec->shape, spec->x, &given[0], random);
}

bool trial_create(struct run *run, struct trial *trial, const struct spec *spec) {
    struct random random = {spec->seed};
    struct shape shape = spec_result_shape(spec);
    *trial = (struct trial){.spec = *spec};
    if (!create_inputs(run, trial, &random))
        return false;
    for (enum output output = OUT; output < OUTPUTS; output++) {
        vkm_dtype type = spec_output_type(spec, output);
        struct array *home = &trial->outputs[output];
        if (!type)
            continue;
        if (spec_overwrites(spec, output))
            home = &trial->inputs[output == MOVED_VALUES];
        else if (!array_create(run, home, type, &shape, spec_output_place(spec, output), NULL,
                               &random))
            return false;
        trial->homes[output] = home;
        trial->tensors[output] = home->tensor;
        trial->tensors[output].dtype = type;
    }
    call_init(&trial->call, spec, &trial->inputs[0].tensor, &trial->inputs[1].tensor,
              trial->tensors);
    return true;
}

void trial_free(struct trial *trial) {
    for (int i = 0; i < INPUTS; i++) {
        array_free(&trial->inputs[i]);
        free(trial->given[i]);
    }
    for (enum output output = OUT; output < OUTPUTS; output++) {
        array_free(&trial->outputs[output]);
        free(trial->results[output]);
    }
}

static bool is_overwritten(const struct trial *trial, const struct array *input) {
    for (enum output output = OUT; output < OUTPUTS; output++)
        if (trial->homes[output] == input)
            return true;
    return false;
}

/* A job that fails writes nothing in ordinary memory, and in a buffer nothing past its output. */
static bool check_unused(struct run *run, struct array *out) {
    if (!out->tensor.buffer)
        return same_bytes(run, out->bytes, out->before, out->size, "a failed job wrote its output");
    return out->tensor.pack_lanes || array_check_output(run, out);
}

bool trial_collect(struct run *run, struct trial *trial) {
    bool refused = spec_is_refused(&trial->spec);
    for (enum output output = OUT; output < OUTPUTS; output++) {
        struct array *home = trial->homes[output];
        if (home && !(refused ? check_unused : array_check_output)(run, home))
            return false;
        if (home && !refused)
            trial->results[output] = array_elements(home);
    }
    for (int i = 0; i < INPUTS; i++)
        if (trial->given[i] && !is_overwritten(trial, &trial->inputs[i]) &&
            !array_check_input(run, &trial->inputs[i]))
            return false;
    return true;
}

bool trial_run(struct run *run, struct trial *trial) {
    bool refused = spec_is_refused(&trial->spec);
    vkm_status status = vkm_run(run->client, &trial->call.step, 1, NULL);
    bool passed = (refused ? is_refusal : succeeds)(run, status) && trial_collect(run, trial);
    if (refused)
        return passed;
    for (enum output output = OUT; passed && output < OUTPUTS; output++) {
        const struct array *home = trial->homes[output];
        passed = !home || transcript_note(run, home->bytes, home->size);
    }
    return passed && check_reference(run, &trial->spec, trial->given[0], trial->given[1],
                                     (const void *const *)trial->results);
}

bool trial_agrees(struct run *run, const struct trial *got, const struct trial *want,
                  const char *complaint) {
    for (enum output output = OUT; output < OUTPUTS; output++) {
        if (!want->results[output])
            continue;
        uint64_t size = want->homes[output]->count * vkm_dtype_size(want->tensors[output].dtype);
        if (!same_bytes(run, got->results[output], want->results[output], size, complaint))
            return false;
    }
    return true;
}

bool check_spec(struct run *run, const struct spec *spec) {
    struct trial trial;
    bool passed = trial_create(run, &trial, spec) && trial_run(run, &trial);
    trial_free(&trial);
    return passed;
}
