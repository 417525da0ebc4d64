/* Builds a command's requests step by step, and runs them. */
#pragma once

#include <vkmill.h>

#include "client/cli/arguments.h"
#include "proto/bounds.h"

/* No command makes more tensors than this, over all of its requests. */
#define STEPS_MAX_TENSORS (2 * PROTO_MAX_STEPS)

/* A step has at most this many arguments. */
#define STEP_MAX_ARGS (OPERATION_MAX_OPTIONS + OPERATION_MAX_INPUTS + OPERATION_MAX_OUTPUTS)

/* The request that is being built, and the tensors of all requests so far. */
struct steps {
    const struct arguments *arguments;
    vkm_client *client;
    vkm_chain *chain;
    vkm_status status; /* of the latest call of the library */
    vkm_tensor tensors[STEPS_MAX_TENSORS];
    size_t tensor_count;
};

void steps_open(struct steps *steps, const struct arguments *arguments, vkm_client *client);
void steps_close(struct steps *steps);

/* steps_tensor() returns a copy of the tensor, which stays in place until steps_close(). */
vkm_tensor *steps_tensor(struct steps *steps, vkm_tensor tensor);

/* steps_add() appends a step, and returns its first output as an intermediate. If `args` starts
 * with an output, that one takes its place. The step's result has the type `out_dtype`, unless that
 * is VKM_NO_DTYPE. */
vkm_tensor *steps_add(struct steps *steps, const char *operation, vkm_dtype out_dtype,
                      const vkm_arg *args);

/* Each of these appends one common step. `b` is NULL for a unary operator. */
vkm_tensor *steps_copy(struct steps *steps, const vkm_tensor *x, vkm_dtype out_dtype);
vkm_tensor *steps_map(struct steps *steps, const char *op, const vkm_tensor *a,
                      const vkm_tensor *b);
vkm_tensor *steps_map_scalar(struct steps *steps, const char *op, const vkm_tensor *a,
                             vkm_arg scalar);
vkm_tensor *steps_where(struct steps *steps, const vkm_tensor *condition, const vkm_tensor *a,
                        const vkm_tensor *b);
/* steps_gather() picks along the first axis. */
vkm_tensor *steps_gather(struct steps *steps, const vkm_tensor *x, const vkm_tensor *indices,
                         vkm_dtype out_dtype);
/* steps_spread_nan() gives `x`, but NaN where `source` is. */
vkm_tensor *steps_spread_nan(struct steps *steps, const vkm_tensor *source, const vkm_tensor *x);

/* steps_flatten() returns an input's elements as a vector, in C order. */
const vkm_tensor *steps_flatten(struct steps *steps, const vkm_tensor *input,
                                const struct layout *layout);

/* The rest are parts of a session_work function. steps_describe() sets the type and shape of each
 * step's outputs. steps_keep() then gives one of them a resident buffer, so that later requests can
 * read it. steps_run() runs the steps, sets each varying length, and begins the next request. */
enum exit_status steps_describe(struct steps *steps);
enum exit_status steps_keep(struct steps *steps, vkm_tensor *output);
enum exit_status steps_run(struct steps *steps);
