#include "daemon/program/links.h"

#include <inttypes.h>

static const struct layout *source_of(const struct request *request, const struct operand *input) {
    return &request->steps[input->source_step].outputs[input->source_output].layout;
}

static bool resolve(struct operand *input, const struct layout *source, struct error *error) {
    struct layout kept = layout_dense_like(source, source->dtype);
    if (!input->has_shape) {
        input->layout = kept;
        return true;
    }
    if (kept.varying)
        return BAD(error,
                   "it cannot have a shape of its own, since the length of step %u's result "
                   "depends on the data",
                   input->source_step);
    input->layout.dtype = kept.dtype;
    if (!layout_resolve(&input->layout, error))
        return false;
    if (input->offset > kept.span || input->layout.span > kept.span - input->offset)
        return BAD(error,
                   "%" PRIu64 " bytes at offset %" PRIu64
                   " reach past the end of step %u's result, whose size is %" PRIu64,
                   input->layout.span, input->offset, input->source_step, kept.span);
    return true;
}

bool links_resolve(const struct request *request, uint32_t step, struct error *error) {
    for (int i = 0; i < OPERATION_MAX_INPUTS; i++) {
        struct operand *input = &request->steps[step].inputs[i];
        if (input->linked && !resolve(input, source_of(request, input), error))
            return request_blame_operand(request, step, i, error);
    }
    return true;
}

bool links_await_length(const struct request *request, uint32_t step) {
    for (int i = 0; i < OPERATION_MAX_INPUTS; i++) {
        const struct operand *input = &request->steps[step].inputs[i];
        if (input->linked && source_of(request, input)->varying)
            return true;
    }
    return false;
}

bool links_have_estimated_length(const struct step *step) {
    for (int i = 0; i < OPERATION_MAX_INPUTS; i++) {
        if (step->inputs[i].layout.varying || step->inputs[i].expression)
            return true;
    }
    return false;
}
