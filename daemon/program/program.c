#include "daemon/program/program.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/ops/expressions/expression.h"
#include "daemon/ops/ops.h"
#include "daemon/program/fusion.h"
#include "daemon/program/links.h"
#include "proto/bounds.h"
#include "proto/dtype.h"
#include "proto/reply.h"

/* A `list` request counts for this much against in_flight_bytes. An entry of the reply takes under
 * 128 bytes beside its name. */
#define LONGEST_LIST_BYTES ((uint64_t)PROTO_MAX_NAMED_BUFFERS * (PROTO_MAX_NAME_BYTES + 128))

_Static_assert(PROTO_MAX_STEPS *ARG_MAX_ZEROES <= GPU_BATCH_ZEROES, "any job's zeroes fit a batch");

static bool check_data(const struct operand *operand, struct error *error) {
    const struct layout *layout = &operand->layout;
    if (!operand_is_inline(operand) || operand->data_size == layout->span ||
        (layout->has_strides && operand->data_size > layout->span))
        return true;
    return BAD(error, "data has %" PRIu64 " bytes, but shape %s of %s needs %s%" PRIu64,
               operand->data_size, layout_shape_text(layout).text, dtype_name(layout->dtype),
               layout->has_strides ? "with its strides at least " : "", layout->span);
}

static bool check_steps(struct program *program, const struct tuning *tuning, uint64_t *reply_bytes,
                        struct error *error) {
    const struct request *request = &program->request;
    for (uint32_t index = 0; index < request->step_count; index++) {
        struct step *step = &request->steps[index];
        if (!links_resolve(request, index, error))
            return false;
        if (!ops_check(step, tuning, error))
            return request_blame_step(request, index, error);
        program->varies |= step->operation->finds_length;
        for (int i = 0; i < STEP_OPERANDS && request->command == COMMAND_RUN; i++) {
            const struct operand *operand = step_operand(step, i);
            bool input = i < OPERATION_MAX_INPUTS;
            if (input && !check_data(operand, error))
                return request_blame_operand(request, index, i, error);
            program->creates_buffers |= operand->is_new;
            if (!input && operand_is_inline(operand))
                *reply_bytes += operand->layout.span;
        }
    }
    return true;
}

static uint64_t measure_reply(const struct request *request) {
    static const struct reply_stats longest = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    struct reply_writer writer;
    msgpack_packer *packer = reply_writer_start(&writer, NULL);
    if (request->command == COMMAND_READ)
        reply_pack_data(packer, request, NULL);
    else
        reply_pack_steps(packer, request, &longest);
    return writer.size;
}

bool program_check(struct program *program, const struct tuning *tuning, struct error *error) {
    const struct request *request = &program->request;
    uint64_t bytes = request->command == COMMAND_READ                       ? request->size
                     : request->command == COMMAND_LIST && !request->naming ? LONGEST_LIST_BYTES
                                                                            : 0;
    program->footprint = sizeof *program + request->step_count * sizeof *request->steps +
                         request->size_count * sizeof(struct claim) +
                         (request->source ? request->size : 0);
    if (!check_steps(program, tuning, &bytes, error))
        return false;
    /* Only data can fill a message: the rest of the longest reply is a few KiB. */
    if (bytes > PROTO_MAX_MESSAGE_BYTES ||
        (bytes > PROTO_MAX_MESSAGE_BYTES / 2 && measure_reply(request) > PROTO_MAX_MESSAGE_BYTES))
        return FAIL(error, VKM_TOO_LARGE,
                    "a reply with %" PRIu64 " bytes of data is past the limit, message_bytes, of "
                    "%" PRIu64 "; %sread it from a buffer in pieces",
                    bytes, PROTO_MAX_MESSAGE_BYTES,
                    program->varies ? "give the outputs shapes with less room, or " : "");
    program->reply_bytes = bytes;
    return true;
}

/* keep_until() makes the kept outputs that an input reads last until the given step. */
static void keep_until(struct program *program, const struct operand *input, uint32_t step) {
    if (input->linked)
        program_source(program, input)->last = step;
    for (uint32_t i = 0; input->expression && i < input->expression->source_count; i++) {
        const struct operand *source = input->expression->sources[i].operand;
        if (source && source->linked)
            program_source(program, source)->last = step;
    }
}

/* A step's own scratch lasts for that step. An output that later steps read lasts until the last of
 * them. */
static size_t list_slots(struct program *program, struct scratch_slot **slots) {
    size_t count = 0;
    for (uint32_t index = 0; index < program->request.step_count; index++) {
        const struct step *step = &program->request.steps[index];
        struct planned_step *planned = &program->steps[index];
        planned->scratch = (struct scratch_slot){planned->plan.scratch_size, index, index, 0};
        if (planned->scratch.size)
            slots[count++] = &planned->scratch;
        for (int i = 0; i < OPERATION_MAX_OUTPUTS; i++) {
            const struct layout *layout = &step->outputs[i].layout;
            if (!step->outputs[i].kept || planned->is_fused)
                continue;
            planned->kept[i] = (struct scratch_slot){layout->elements * dtype_size(layout->dtype),
                                                     index, index, 0};
            slots[count++] = &planned->kept[i];
        }
        for (int i = 0; i < OPERATION_MAX_INPUTS; i++)
            keep_until(program, &step->inputs[i], index);
    }
    return count;
}

void program_mark_host_outputs(struct program *program, const struct buffer_table *buffers) {
    const struct request *request = &program->request;
    for (struct step *step = request->steps; step < request->steps + request->step_count; step++) {
        for (struct operand *out = step->outputs; out < step->outputs + OPERATION_MAX_OUTPUTS;
             out++)
            out->in_host =
                out->buffer ? handle_is_shared(buffers, out->buffer) : operand_is_inline(out);
    }
}

static bool list_uses(struct program *program) {
    const struct request *request = &program->request;
    size_t count = 0;
    for (uint32_t i = 0; i < request->step_count * STEP_OPERANDS; i++)
        count += request_operand(request, i)->buffer != 0;
    program->uses = malloc(MAX(count, 1) * sizeof *program->uses);
    program->footprint += count * sizeof *program->uses;
    for (uint32_t i = 0; program->uses && i < request->step_count * STEP_OPERANDS; i++) {
        const struct operand *operand = request_operand(request, i);
        const bool writes = i % STEP_OPERANDS >= OPERATION_MAX_INPUTS;
        program->steps[i / STEP_OPERANDS].given |= operand->given << i % STEP_OPERANDS;
        program->has_inline_operands |= operand_is_inline(operand);
        if (operand->buffer)
            program->uses[program->use_count++] = (struct buffer_use){
                .span = operand->layout.span,
                .index = (uint16_t)i,
                .position = operand->position,
                .element_size = (uint8_t)dtype_size(operand->layout.dtype),
                .writes = writes,
                .replaces = writes && operand->layout.dense && !operand->capacity_axes,
                .in_host = operand->in_host};
    }
    return program->uses != NULL;
}

bool program_plan(struct program *program, const struct tuning *tuning, struct error *error) {
    const struct request *request = &program->request;
    program->steps = calloc(request->step_count, sizeof *program->steps);
    if (!program->steps || !list_uses(program))
        return FAIL(error, VKM_NO_MEMORY, "no host memory for the plan");
    struct fusion fusion;
    if (!fusion_join(request, tuning, &fusion))
        return FAIL(error, VKM_NO_MEMORY, "no host memory for the plan");
    program->depends_on_aliasing = fusion.depends_on_aliasing;
    program->footprint += fusion.footprint;
    for (uint32_t step = 0; step < request->step_count; step++) {
        program->steps[step].is_fused = fusion.fused_steps >> step & 1;
        if (!program->steps[step].is_fused &&
            !ops_plan(&request->steps[step], tuning, &program->steps[step].plan, error))
            return request_blame_step(request, step, error);
        program->depends_on_host_outputs |= program->steps[step].plan.depends_on_host_outputs;
        program->may_fail |= program->varies || program->steps[step].plan.may_fail;
        program->footprint +=
            sizeof *program->steps + program->steps[step].plan.count * sizeof(struct dispatch) +
            program->steps[step].plan.expression_count * sizeof(struct planned_expression);
    }
    struct scratch_slot *slots[PROTO_MAX_STEPS * (1 + OPERATION_MAX_OUTPUTS)];
    program->scratch_size =
        placement_arrange(slots, list_slots(program, slots), PLAN_SCRATCH_ALIGNMENT);
    uint32_t end = 1;
    while (end < request->step_count && !links_await_length(request, end))
        end++;
    return program_set_phase(program, 0, end, error);
}

static bool check_dispatch_count(const struct program *program, struct error *error) {
    uint32_t count = 0;
    for (uint32_t step = 0; step < program->request.step_count; step++)
        count += program->steps[step].plan.count;
    return count <= GPU_BATCH_COMMANDS ||
           FAIL(error, VKM_TOO_LARGE, "the steps take %" PRIu32 " kernels; the limit is %d", count,
                GPU_BATCH_COMMANDS);
}

static void free_phase(struct phase *phase) {
    for (uint32_t i = 0; phase->kernels && i < phase->dispatches && phase->kernels[i]; i++)
        kernel_entry_release(phase->kernels[i]);
    free(phase->kernels);
}

bool program_set_phase(struct program *program, uint32_t first, uint32_t end, struct error *error) {
    if (!check_dispatch_count(program, error))
        return false;
    struct phase *phase = &program->phase;
    free_phase(phase);
    *phase = (struct phase){.first = first, .end = end};
    for (uint32_t step = first; step < end; step++) {
        phase->dispatches += program->steps[step].plan.count;
        phase->cost += program->steps[step].plan.cost;
    }
    phase->kernels = calloc(MAX(phase->dispatches, 1), sizeof(struct kernel_entry *));
    return phase->kernels || FAIL(error, VKM_NO_MEMORY, "no host memory for the plan");
}

enum progress program_prepare_kernels(struct program *program, struct pipelines *pipelines,
                                      struct error *error) {
    const struct phase *phase = &program->phase;
    enum progress all = PROGRESS_DONE;
    struct kernel_entry **entry = phase->kernels;
    for (uint32_t step = phase->first; step < phase->end; step++) {
        const struct plan *plan = &program->steps[step].plan;
        for (uint32_t i = 0; i < plan->count; i++, entry++) {
            if (!*entry && !(*entry = pipelines_acquire(pipelines, &plan->dispatches[i].kernel)))
                return PROGRESS_FAIL(error, VKM_NO_MEMORY, "no host memory for a pipeline");
            enum progress one = kernel_entry_prepare(*entry, plan_dispatch_cost(plan), error);
            if (one == PROGRESS_FAILED)
                return one;
            if (one == PROGRESS_WAITING)
                all = one;
        }
    }
    return all;
}

struct program *program_create(void) {
    struct program *program = malloc(sizeof *program); /* calloc() skips the thread's cache. */
    if (program)
        *program = (struct program){.references = 1};
    return program;
}

void program_release(struct program *program) {
    if (--program->references)
        return;
    for (uint32_t i = 0; program->steps && i < program->request.step_count; i++)
        plan_free(&program->steps[i].plan);
    if (program->steps)
        fusion_free(&program->request);
    request_free(&program->request);
    free(program->steps);
    free_phase(&program->phase);
    free(program->uses);
    free(program);
}
