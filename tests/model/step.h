/* An op as a step for libvkmill. */
#pragma once

#include "tests/model/op.h"

enum { MAX_OPTIONS = 10 };

/* A step and the storage for its arguments. It points into itself, so it must not move. */
struct op_step {
    vkm_step step;
    vkm_arg args[MAX_OPTIONS + INPUTS + OUTPUTS + 1]; /* the options, and then the tensors */
    size_t option_count;
    char bits[24]; /* the text of the option `bits` */
};

/* Builds the step that runs `op` on these tensors, which must outlive it. `inputs` is indexed by
 * `enum input` and `outputs` by `enum output`; each may end after the last that the op has. */
void op_step_init(struct op_step *step, const struct op *op, const vkm_tensor *inputs,
                  vkm_tensor *outputs);
