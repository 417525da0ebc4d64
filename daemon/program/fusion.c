#include "daemon/program/fusion.h"

#include <stdlib.h>

#include "daemon/ops/expressions/elementwise.h"
#include "proto/bounds.h"

_Static_assert(PROTO_MAX_STEPS <= 64 && PROTO_MAX_STEPS < OWN_STEP, "a word has a bit for a step");

static const struct operation_code *code_of(const struct step *step) {
    return operation_codes[step->operation->id];
}

static uint64_t bit(uint32_t step) {
    return UINT64_C(1) << step;
}

/* Returns the elementwise steps whose results neither the client nor any reader needs stored. */
static uint64_t find_candidates(const struct request *request) {
    uint64_t candidates = 0;
    for (uint32_t index = 0; index < request->step_count; index++) {
        const struct step *step = &request->steps[index];
        const struct operation_code *code = code_of(step);
        if (code->express && step->outputs[0].unlisted && elementwise_fuses(step))
            candidates |= bit(index);
        for (unsigned i = 0; i < OPERATION_MAX_INPUTS; i++) {
            if (step->inputs[i].linked && !(code->fuses && code->fuses(step)))
                candidates &= ~bit(step->inputs[i].source_step);
        }
    }
    return candidates;
}

/* Writes the expression of a linked input, or returns false if it has none. One instruction stays
 * free, for a reader that converts its input. */
static bool express_input(const struct request *request, const struct operand *input,
                          const struct tuning *tuning, struct expression *expression) {
    elementwise_express(&request->steps[input->source_step], tuning, expression);
    for (uint32_t i = 0; i < expression->source_count; i++) {
        if (expression->sources[i].step == OWN_STEP)
            expression->sources[i].step = input->source_step;
    }
    return !expression->is_too_long && expression->length < MAX_INSTRUCTIONS;
}

/* A kernel that is not elementwise numbers its input's elements in C order, so a mere change of
 * shape means nothing to it. */
static bool take_view(const struct step *reader, const struct operand *input,
                      struct expression *expression) {
    bool is_whole = input->layout.dense && input->layout.elements == expression->layout.elements;
    return !input->has_shape || (is_whole && !code_of(reader)->express) ||
           expression_view(expression, &input->layout, input->offset);
}

/* True if a reader's neighbouring threads would take neighbouring elements, or the same one. */
static bool is_read_in_order(const struct layout *layout) {
    uint32_t axis = layout->ndim;
    while (axis > 0 && layout->shape[axis - 1] == 1)
        axis--;
    return axis == 0 || layout->strides[axis - 1] <= 1;
}

/* True if the expression's result has more elements than all that it reads. */
static bool expands(const struct expression *expression) {
    uint64_t read = 0;
    for (uint32_t i = 0; i < expression->source_count; i++) {
        const struct expression_source *source = &expression->sources[i];
        uint64_t elements = source->dtype != VKM_NO_DTYPE;
        for (uint32_t axis = 0; axis < expression->layout.ndim; axis++)
            elements *= source->strides[axis] ? expression->layout.shape[axis] : 1;
        read += elements;
    }
    return read < expression->layout.elements;
}

/* A scan's thread holds its whole tile, and on a GPU has too few registers left for sources that
 * take more than this for each element. Storing the result is then several times quicker. */
#define MAX_SCANNED_BYTES 16

static bool overloads_scan(const struct step *reader, const struct expression *expression) {
    return reader->operation->id == OPERATION_SCAN &&
           expression_source_bytes(expression) > MAX_SCANNED_BYTES;
}

/* A copy that converts nothing is how a client brings an array to the device once, and a copy has
 * the quickest kernel for a transpose. So those are stored, and so is a result that the reader
 * would compute several times over, or out of order. */
static bool is_worth_fusing(const struct request *request, const struct step *reader,
                            const struct operand *input, const struct expression *expression) {
    const struct step *source = &request->steps[input->source_step];
    const struct operand *copied = &source->inputs[0];
    const struct operand *walked = code_of(reader)->express ? &reader->outputs[0] : input;
    bool is_plain_copy =
        source->operation->id == OPERATION_COPY && !copied->expression &&
        (copied->layout.dtype == input->layout.dtype || !is_read_in_order(&copied->layout));
    return expands(expression) ||
           (!is_plain_copy && walked->layout.elements <= expression->layout.elements &&
            is_read_in_order(&input->layout) && !overloads_scan(reader, expression));
}

/* True if an elementwise step's thread would overwrite only the source's element that it read. */
static bool is_replaced_in_place(const struct step *reader, const struct expression *expression,
                                 const struct expression_source *source) {
    const struct operand *out = &reader->outputs[0];
    bool same = code_of(reader)->express && operands_start_together(source->operand, out) &&
                source->offset == 0 && !expression->layout.varying && !out->capacity_axes &&
                dtype_size(source->dtype) == dtype_size(out->layout.dtype) && out->layout.dense &&
                layout_same_shape(&expression->layout, &out->layout);
    for (uint32_t axis = 0; same && axis < out->layout.ndim; axis++)
        same = out->layout.shape[axis] == 1 ||
               source->strides[axis] == out->layout.strides[axis] * dtype_size(source->dtype);
    return same;
}

/* True if no step writes to the expression's sources between its own step and its reader's end. */
static bool sources_survive(const struct request *request, const struct step *reader,
                            const struct operand *input, const struct expression *expression) {
    for (uint32_t i = 0; i < expression->source_count; i++) {
        const struct expression_source *source = &expression->sources[i];
        for (const struct step *step = &request->steps[input->source_step + 1];
             source->operand && step <= reader; step++) {
            for (unsigned output = 0; output < OPERATION_MAX_OUTPUTS; output++) {
                if (operands_overlap(source->operand, &step->outputs[output]) &&
                    !(step == reader && is_replaced_in_place(reader, expression, source)))
                    return false;
            }
        }
    }
    return true;
}

/* True if the reader's kernel can take its inputs' expressions, which now include this one. */
static bool reader_copes(const struct step *reader, const struct tuning *tuning,
                         const struct expression *expression) {
    /* A thread of a fold takes so many elements that lavapipe might cut such a loop short. */
    if (!code_of(reader)->express)
        return !(tuning->lockstep && expression->has_loop);
    struct expression whole;
    elementwise_express(reader, tuning, &whole);
    return !whole.is_too_long;
}

/* Gives the input an expression if it should have one. Returns false if memory runs out. */
static bool try_to_fuse(const struct request *request, const struct step *reader,
                        struct operand *input, const struct tuning *tuning) {
    struct expression *expression = input->expression = malloc(sizeof *expression);
    if (!expression)
        return false;
    if (!express_input(request, input, tuning, expression) ||
        !is_worth_fusing(request, reader, input, expression) ||
        !take_view(reader, input, expression) ||
        !sources_survive(request, reader, input, expression) ||
        !reader_copes(reader, tuning, expression)) {
        free(expression);
        input->expression = NULL;
    }
    return true;
}

bool fusion_join(const struct request *request, const struct tuning *tuning,
                 struct fusion *fusion) {
    const uint64_t candidates = request->step_count > 1 ? find_candidates(request) : 0;
    *fusion = (struct fusion){.fused_steps = candidates, .depends_on_aliasing = candidates != 0};
    for (uint32_t index = 0; candidates && index < request->step_count; index++) {
        struct step *reader = &request->steps[index];
        for (unsigned i = 0; i < OPERATION_MAX_INPUTS; i++) {
            struct operand *input = &reader->inputs[i];
            if (!input->linked || !(candidates & bit(input->source_step)))
                continue;
            if (!try_to_fuse(request, reader, input, tuning))
                return false;
            if (input->expression)
                fusion->footprint += sizeof *input->expression;
            else
                fusion->fused_steps &= ~bit(input->source_step);
        }
    }
    return true;
}

void fusion_free(const struct request *request) {
    for (uint32_t step = 0; step < request->step_count; step++) {
        for (unsigned i = 0; i < OPERATION_MAX_INPUTS; i++)
            free(request->steps[step].inputs[i].expression);
    }
}

bool fusion_renew(const struct request *request, uint32_t step, const struct tuning *tuning,
                  struct error *error) {
    const struct step *reader = &request->steps[step];
    for (unsigned i = 0; i < OPERATION_MAX_INPUTS; i++) {
        const struct operand *input = &reader->inputs[i];
        if (input->expression && !(express_input(request, input, tuning, input->expression) &&
                                   take_view(reader, input, input->expression)))
            return FAIL(error, VKM_FAILED, "the expression of input %s no longer fits its kernel",
                        reader->operation->inputs[i].name);
    }
    return true;
}
