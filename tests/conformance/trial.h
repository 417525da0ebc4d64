/* A spec brought to life: its arrays, the step that runs it, and the checks of what it did. */
#ifndef CONFORMANCE_TRIAL_H
#define CONFORMANCE_TRIAL_H

#include "array.h"

enum { SEGMENTS = 2, INPUTS };

/* A step with room for its arguments. It points into itself, so it must not move. */
struct call {
    vkm_step step;
    struct option_list options;
    vkm_arg args[MAX_OPTIONS + INPUTS + OUTPUTS + 1];
};

/* `second` is the mask, values or other second input, if any. `outputs` goes by `enum output`, and
 * may end after the last that the spec has. */
void call_init(struct call *call, const struct spec *spec, const vkm_tensor *x,
               const vkm_tensor *second, vkm_tensor *outputs);
void call_add_segments(struct call *call, const vkm_tensor *segments);
/* Runs a spec that has one input and one output on tensors of the caller's. */
vkm_status call_run(struct run *run, const struct spec *spec, const vkm_tensor *x, vkm_tensor *out);

/* Through a case's first door, compares `result` with the reference. Through its second, compares
 * `bytes`, which hold the result with its gaps and guards, with those of the first. */
bool check_result(struct run *run, const struct spec *spec, const void *x, const void *mask,
                  const void *result, const void *bytes, uint64_t size);

struct trial {
    struct spec spec;
    struct array inputs[INPUTS], outputs[OUTPUTS];
    struct array *homes[OUTPUTS]; /* where each output lies, which may be an input; or NULL */
    vkm_tensor tensors[OUTPUTS];
    void *given[INPUTS];    /* dense */
    void *results[OUTPUTS]; /* dense; set by trial_collect() */
    uint64_t length;        /* of a result whose length depends on the data */
    struct call call;
};

/* Specs that differ only in their places get the same values, unless one broadcasts.
 * Free the trial even if this fails. */
bool trial_create(struct run *run, struct trial *trial, const struct spec *spec);
void trial_free(struct trial *trial);
/* After the job: checks every byte that is not part of the result, and fetches those that are.
 * A job that was refused has no result. */
bool trial_collect(struct run *run, struct trial *trial);
/* Runs the job, collects it and checks the result. */
bool trial_run(struct run *run, struct trial *trial);
/* Whether two collected trials have results of the same bits. */
bool trial_agrees(struct run *run, const struct trial *got, const struct trial *want,
                  const char *complaint);

/* The usual case: creates a trial and runs it. */
bool check_spec(struct run *run, const struct spec *spec);
/* Runs a spec that has a flaw, and then the same without. */
bool check_flaw(struct run *run, const struct spec *spec);

#endif
