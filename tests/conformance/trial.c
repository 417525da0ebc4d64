#include "trial.h"

#include <stdlib.h>

#include "data.h"
#include "reference.h"
#include "transcript.h"

void call_init(struct call *call, const struct spec *spec, const vkm_tensor *x,
               const vkm_tensor *mask, vkm_tensor *out) {
    size_t count = spec_options(spec, call->args);
    call->args[count++] = vkm_input(spec->operation == SORT_OFFSET ? "counts" : "x", x);
    if (mask)
        call->args[count++] = vkm_input("mask", mask);
    call->args[count++] = vkm_output("out", out);
    call->args[count] = vkm_end();
    call->step = (vkm_step){operation_names[spec->operation], call->args};
}

vkm_status call_run(struct run *run, const struct spec *spec, const vkm_tensor *x,
                    vkm_tensor *out) {
    struct call call;
    call_init(&call, spec, x, NULL, out);
    return vkm_run(run->client, &call.step, 1, NULL);
}

bool check_result(struct run *run, const struct spec *spec, const void *x, const void *mask,
                  const void *result, const void *bytes, uint64_t size) {
    return transcript_note(run, bytes, size) &&
           (run->transcript->replaying || reference_check(run, spec, x, mask, result));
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

bool trial_create(struct run *run, struct trial *trial, const struct spec *spec) {
    struct random random = {spec->seed};
    struct shape shape = spec_result_shape(spec);
    vkm_dtype type = spec_result_type(spec);
    *trial =
        (struct trial){.spec = *spec, .result_size = shape_count(&shape) * vkm_dtype_size(type)};
    trial->x_values = data_input(spec, &random);
    if (spec->mask_dtype) {
        trial->mask_values = data_mask(spec, &random);
        if (!create_input(run, &trial->mask, spec->mask_dtype, &spec->mask_shape, spec->mask,
                          &trial->mask_values, &random))
            return false;
    }
    if (!create_input(run, &trial->x, spec->dtype, &spec->shape, spec->x, &trial->x_values,
                      &random))
        return false;
    trial->overwritten = trial->x.tensor;
    trial->overwritten.dtype = type;
    call_init(&trial->call, spec, &trial->x.tensor, spec->mask_dtype ? &trial->mask.tensor : NULL,
              spec->in_place ? &trial->overwritten : &trial->out.tensor);
    return spec->in_place || array_create(run, &trial->out, type, &shape, spec->out, NULL, &random);
}

void trial_free(struct trial *trial) {
    array_free(&trial->x);
    array_free(&trial->mask);
    array_free(&trial->out);
    free(trial->x_values);
    free(trial->mask_values);
    free(trial->result);
}

static struct array *output_of(struct trial *trial) {
    return trial->spec.in_place ? &trial->x : &trial->out;
}

bool trial_collect(struct run *run, struct trial *trial) {
    struct array *out = output_of(trial);
    if (!array_check_output(run, out))
        return false;
    trial->result = array_elements(out);
    return (trial->spec.in_place || array_check_input(run, &trial->x)) &&
           (!trial->spec.mask_dtype || array_check_input(run, &trial->mask));
}

bool trial_run(struct run *run, struct trial *trial) {
    vkm_status status = vkm_run(run->client, &trial->call.step, 1, NULL);
    if (spec_is_refused(&trial->spec))
        return status == VKM_BAD_ARGUMENT ||
               fail(run, "an empty axis gave %s, not bad_argument", vkm_status_name(status));
    const struct array *out = output_of(trial);
    return succeeds(run, status) && trial_collect(run, trial) &&
           check_result(run, &trial->spec, trial->x_values, trial->mask_values, trial->result,
                        out->bytes, out->size);
}

bool trial_agrees(struct run *run, const struct trial *got, const struct trial *want,
                  const char *complaint) {
    return same_bytes(run, got->result, want->result, want->result_size, complaint);
}

bool check_spec(struct run *run, const struct spec *spec) {
    struct trial trial;
    bool passed = trial_create(run, &trial, spec) && trial_run(run, &trial);
    trial_free(&trial);
    return passed;
}
