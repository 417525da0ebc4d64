/* A case as a step of a request. */
#ifndef BENCH_STEP_H
#define BENCH_STEP_H

#include <vkmill.h>

#include "cases.h"

/* `args` points into the struct, so it must stay where it was built. */
struct step {
    const char *operation;
    vkm_arg args[8];
    vkm_tensor x, values, out, payload, segments;
};

void step_build(struct step *step, const struct bench_case *c, vkm_buffer *input,
                vkm_buffer *output, vkm_buffer *segments);

#endif
