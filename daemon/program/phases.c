#include "daemon/program/phases.h"

#include <inttypes.h>
#include <string.h>

#include "daemon/ops/ops.h"
#include "daemon/program/fusion.h"
#include "daemon/program/links.h"

static uint64_t found_length(const char *inline_memory, uint32_t step) {
    uint64_t length;
    memcpy(&length, inline_memory + phase_length_offset(step), sizeof length);
    return length;
}

static bool refuse_length(const struct request *request, uint32_t step, uint64_t length,
                          struct error *error) {
    error_set(error, VKM_BAD_ARGUMENT, "shape has room for %s, but the result's is [%" PRIu64 "]",
              layout_shape_text(&request->steps[step].outputs[0].layout).text, length);
    return request_blame_operand(request, step, OPERATION_MAX_INPUTS, error);
}

static bool take_length(const struct request *request, uint32_t step, uint64_t length,
                        struct error *error) {
    struct layout *layout = &request->steps[step].outputs[0].layout;
    if (length > layout->shape[0])
        return refuse_length(request, step, length, error);
    layout->shape[0] = length;
    layout->varying = 0;
    return layout_resolve(layout, error);
}

uint32_t phase_end(struct program *program, uint32_t status_word, const char *inline_memory,
                   struct error *error) {
    const struct request *request = &program->request;
    if (status_word) {
        uint32_t step = (status_word >> FAULT_BITS) - 1;
        uint32_t fault = status_word & ((1U << FAULT_BITS) - 1);
        if (fault == FAULT_OUTPUT_TOO_SHORT && request->steps[step].operation->finds_length) {
            refuse_length(request, step, found_length(inline_memory, step), error);
        } else {
            ops_explain_fault(&request->steps[step], fault, error);
            request_blame_step(request, step, error);
        }
        return step;
    }
    for (uint32_t step = program->phase.first; program->varies && step < program->phase.end;
         step++) {
        if (request->steps[step].operation->finds_length &&
            !take_length(request, step, found_length(inline_memory, step), error))
            return step;
    }
    return program->phase.end;
}

/* The memory for a step's outputs was set aside from their upper bounds. */
static bool stayed_within(const struct step *step, const struct step *bound, struct error *error) {
    for (int i = 0; i < OPERATION_MAX_OUTPUTS; i++) {
        const struct layout *now = &step->outputs[i].layout, *most = &bound->outputs[i].layout;
        if (now->span > most->span || now->elements > most->elements)
            return FAIL(error, VKM_FAILED, "the result's shape, %s, is past its bound, %s",
                        layout_shape_text(now).text, layout_shape_text(most).text);
    }
    return true;
}

static bool plan_exactly(struct program *program, uint32_t index, const struct tuning *tuning,
                         struct error *error) {
    struct step *step = &program->request.steps[index];
    struct plan *plan = &program->steps[index].plan;
    const struct step bound = *step;
    plan_free(plan);
    if (!links_resolve(&program->request, index, error))
        return false;
    return (ops_check(step, tuning, error) && stayed_within(step, &bound, error) &&
            fusion_renew(&program->request, index, tuning, error) &&
            (program->steps[index].is_fused || ops_plan(step, tuning, plan, error))) ||
           request_blame_step(&program->request, index, error);
}

bool phase_plan_next(struct program *program, const struct tuning *tuning, struct error *refusal,
                     struct error *error) {
    const struct request *request = &program->request;
    uint32_t first = program->phase.end, end = first;
    while (refusal->status == VKM_OK && end < request->step_count &&
           !links_await_length(request, end)) {
        if (!links_have_estimated_length(&request->steps[end]) ||
            plan_exactly(program, end, tuning, error))
            end++;
        else
            *refusal = *error;
    }
    if (end > first)
        return program_set_phase(program, first, end, error);
    *error = *refusal;
    return false;
}
