/* A spec brought to life: its arrays, the step that runs it, and the checks of what it did. */
#ifndef CONFORMANCE_TRIAL_H
#define CONFORMANCE_TRIAL_H

#include "array.h"

/* A step with room for its arguments. It points into itself, so it must not move. */
struct call {
    vkm_step step;
    vkm_arg args[MAX_OPTIONS + 4];
};

/* `mask` may be NULL. */
void call_init(struct call *call, const struct spec *spec, const vkm_tensor *x,
               const vkm_tensor *mask, vkm_tensor *out);
/* Runs a spec that has no mask on tensors of the caller's. */
vkm_status call_run(struct run *run, const struct spec *spec, const vkm_tensor *x, vkm_tensor *out);

/* Through a case's first door, compares `result` with the reference. Through its second, compares
 * `bytes`, which hold the result with its gaps and guards, with those of the first. */
bool check_result(struct run *run, const struct spec *spec, const void *x, const void *mask,
                  const void *result, const void *bytes, uint64_t size);

struct trial {
    struct spec spec;
    struct array x, mask, out;
    vkm_tensor overwritten;       /* `x` in the result's type, for a job in place */
    void *x_values, *mask_values; /* dense */
    void *result;                 /* dense; set by trial_collect() */
    uint64_t result_size;
    struct call call;
};

/* Specs that differ only in their places get the same values, unless one broadcasts.
 * Free the trial even if this fails. */
bool trial_create(struct run *run, struct trial *trial, const struct spec *spec);
void trial_free(struct trial *trial);
/* After the job: checks every byte that is not part of the result, and fetches those that are. */
bool trial_collect(struct run *run, struct trial *trial);
/* Runs the job, collects it and checks the result. */
bool trial_run(struct run *run, struct trial *trial);
/* Whether two collected trials have results of the same bits. */
bool trial_agrees(struct run *run, const struct trial *got, const struct trial *want,
                  const char *complaint);

/* The usual case: creates a trial and runs it. */
bool check_spec(struct run *run, const struct spec *spec);

#endif
