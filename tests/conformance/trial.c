#include "trial.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "data.h"
#include "data_selection.h"
#include "reference.h"
#include "reference_keys.h"
#include "reference_selection.h"
#include "segments.h"
#include "transcript.h"

void call_init(struct call *call, const struct spec *spec, const vkm_tensor *x,
               const vkm_tensor *second, vkm_tensor *outputs) {
    spec_options(spec, &call->options);
    size_t count = call->options.count;
    memcpy(call->args, call->options.args, count * sizeof call->args[0]);
    call->args[count++] = vkm_input(spec_input_name(spec), x);
    if (spec_second_name(spec))
        call->args[count++] = vkm_input(spec_second_name(spec), second);
    for (enum output output = OUT; output < OUTPUTS; output++)
        if (spec_output_type(spec, output))
            call->args[count++] = vkm_output(spec_output_name(spec, output), &outputs[output]);
    call->args[count] = vkm_end();
    call->step = (vkm_step){operation_names[spec->operation], call->args};
}

void call_add_segments(struct call *call, const vkm_tensor *segments) {
    vkm_arg *last = call->args;
    while (last->kind != VKM_ARG_END)
        last++;
    last[0] = vkm_input("segments", segments);
    last[1] = vkm_end();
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
    if (spec->segments.dtype)
        return segments_check(run, spec, x, second, results);
    if (spec_is_selection(spec))
        return reference_check_selection(run, spec, x, second, results[OUT]);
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

static bool create_operand(struct run *run, struct trial *trial, int input, struct operand operand,
                           void *values, struct random *random) {
    trial->given[input] = values;
    return create_input(run, &trial->inputs[input], operand.dtype, &operand.shape, operand.place,
                        &trial->given[input], random);
}

static bool create_segments(struct run *run, struct trial *trial, struct random *random) {
    struct operand segments = trial->spec.segments;
    if (trial->spec.flaw == NO_OFFSETS)
        segments.shape = SHAPE(0);
    return !segments.dtype ||
           create_operand(run, trial, SEGMENTS, segments, segments_offsets(&trial->spec), random);
}

static bool create_inputs(struct run *run, struct trial *trial, struct random *random) {
    const struct spec *spec = &trial->spec;
    struct array *inputs = trial->inputs;
    void **given = trial->given;
    bool passed = true;
    given[0] = (spec->segments.dtype      ? segments_input
                : spec_is_selection(spec) ? selection_input
                                          : data_input)(spec, random);
    if (spec->mask_dtype) {
        given[1] = data_mask(spec, random);
        passed = create_input(run, &inputs[1], spec->mask_dtype, &spec->mask_shape, spec->mask,
                              &given[1], random);
    } else if (spec->values_dtype) {
        given[1] = data_values(spec, random);
        passed = create_input(run, &inputs[1], spec->values_dtype, &spec->shape, spec->values,
                              &given[1], random);
    } else if (spec->second.dtype) {
        passed = create_operand(run, trial, 1, spec->second,
                                selection_second(spec, given[0], random), random);
    }
    return passed &&
           create_input(run, &inputs[0], spec->dtype, &spec->shape, spec->x, &given[0], random) &&
           create_segments(run, trial, random);
}

static uint64_t choose_room(const struct spec *spec, uint64_t length, uint64_t most) {
    const uint64_t rooms[ROOMS] = {most, length, length + 5};
    return spec->flaw == NO_ROOM ? length - 1 : rooms[spec->room];
}

bool trial_create(struct run *run, struct trial *trial, const struct spec *spec) {
    struct random random = {spec->seed};
    struct shape shape = spec_result_shape(spec);
    *trial = (struct trial){.spec = *spec};
    if (!create_inputs(run, trial, &random))
        return false;
    if (spec_finds_length(spec)) {
        trial->length = reference_length(spec, trial->given[0], trial->given[1]);
        shape.dims[0] = choose_room(spec, trial->length, shape.dims[0]);
    }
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
    if (spec->segments.dtype)
        call_add_segments(&trial->call, &trial->inputs[SEGMENTS].tensor);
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

/* A job that fails writes nothing in ordinary memory, and in a buffer nothing past its output.
 * With bad offsets it writes nothing at all. */
static bool check_unused(struct run *run, const struct spec *spec, struct array *out) {
    if (!out->tensor.buffer || spec->segments.dtype)
        return array_fetch(run, out) &&
               same_bytes(run, out->bytes, out->before, out->size, "a failed job wrote its output");
    return out->tensor.pack_lanes || array_check_output(run, out);
}

bool trial_collect(struct run *run, struct trial *trial) {
    bool refused = spec_is_refused(&trial->spec);
    for (enum output output = OUT; output < OUTPUTS; output++) {
        struct array *home = trial->homes[output];
        if (home && !refused && spec_finds_length(&trial->spec))
            array_shorten(home, trial->length);
        if (home &&
            !(refused ? check_unused(run, &trial->spec, home) : array_check_output(run, home)))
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

static bool check_length(struct run *run, const struct trial *trial) {
    uint64_t got = trial->tensors[OUT].shape[0];
    return !spec_finds_length(&trial->spec) || spec_is_refused(&trial->spec) ||
           got == trial->length ||
           fail(run, "the length is %" PRIu64 ", want %" PRIu64, got, trial->length);
}

bool trial_run(struct run *run, struct trial *trial) {
    bool refused = spec_is_refused(&trial->spec);
    vkm_status status = vkm_run(run->client, &trial->call.step, 1, NULL);
    bool passed = (refused ? is_refusal : succeeds)(run, status) && check_length(run, trial) &&
                  trial_collect(run, trial);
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

bool check_flaw(struct run *run, const struct spec *spec) {
    struct spec sound = *spec;
    sound.flaw = SOUND;
    return check_spec(run, spec) && check_spec(run, &sound);
}
