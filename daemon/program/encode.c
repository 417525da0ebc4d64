#include "daemon/program/encode.h"

#include "daemon/program/phases.h"

void encode_pipelines(const struct program *program, struct gpu_command *commands) {
    struct kernel_entry **kernel = program->phase.kernels;
    for (uint32_t step = program->phase.first; step < program->phase.end; step++) {
        const struct plan *plan = &program->steps[step].plan;
        for (uint32_t i = 0; i < plan->count; i++)
            kernel_entry_begin_use(*kernel++, plan_dispatch_cost(plan), commands++);
    }
}

void encode_release_pipelines(const struct program *program, uint64_t submission) {
    for (uint32_t i = 0; i < program->phase.dispatches; i++)
        kernel_entry_end_use(program->phase.kernels[i], submission);
}

/* operand_address() returns the address of operand i of a step, or 0 if it has no memory. */
static inline uint64_t operand_address(const struct program *program,
                                       const struct program_memory *memory, uint32_t step, int i) {
    const struct operand *operand = step_operand(&program->request.steps[step], i);
    const struct location *location = &memory->locations[step * STEP_OPERANDS + i];
    if (operand->linked)
        return memory->scratch + program_source(program, operand)->offset + operand->offset;
    if (!operand->given || operand->unlisted)
        return 0;
    return (location->buffer ? region_address(&location->buffer->region) : memory->inline_memory) +
           location->offset;
}

/* host_span() returns how many bytes of operand i of a step lie in host memory. */
static inline uint64_t host_span(const struct program *program, const struct program_memory *memory,
                                 uint32_t step, int i) {
    const struct operand *operand = step_operand(&program->request.steps[step], i);
    const struct buffer *buffer = memory->locations[step * STEP_OPERANDS + i].buffer;
    bool has_memory = operand->given && !operand->linked && !operand->unlisted;
    return has_memory && (!buffer || buffer_is_on_host(buffer)) ? operand->layout.span : 0;
}

/* find_bases() sets the address that each of a plan's bases stands for, and its bytes in host
 * memory. It returns the sum of those. */
static uint64_t find_bases(const struct program *program, const struct program_memory *memory,
                           uint32_t index, uint64_t bases[BASE_COUNT],
                           uint64_t host_spans[BASE_COUNT]) {
    const struct planned_step *planned = &program->steps[index];
    uint64_t host_bytes = 0;
    for (unsigned given = planned->given; given; given &= given - 1) {
        const int i = __builtin_ctz(given);
        bases[BASE_INPUT + i] = operand_address(program, memory, index, i);
        host_bytes += host_spans[BASE_INPUT + i] = host_span(program, memory, index, i);
    }
    const struct buffer *first = memory->locations[index * STEP_OPERANDS].buffer;
    bool first_is_private = first ? !first->mapping : !host_spans[BASE_INPUT];
    for (int i = 0; i < OPERATION_MAX_OUTPUTS; i++)
        bases[BASE_KEPT + i] = memory->scratch + planned->kept[i].offset;
    bases[BASE_SCRATCH] = outgrew_its_scratch(planned) ? memory->extra_scratch
                                                       : memory->scratch + planned->scratch.offset;
    bases[BASE_SNAPSHOT] =
        first_is_private ? bases[BASE_INPUT] : bases[BASE_SCRATCH] + planned->plan.snapshot_offset;
    bases[BASE_LENGTH] = memory->inline_memory + phase_length_offset(index);
    return host_bytes;
}

static void encode_expression(const struct program *program, const struct program_memory *memory,
                              const struct planned_expression *expression, const uint64_t *bases,
                              const uint64_t *host_spans, struct gpu_command *command) {
    command->expression = expression ? &expression->args : NULL;
    for (int i = 0; expression && i < MAX_SOURCES; i++) {
        uint8_t step = expression->steps[i], base = expression->bases[i];
        bool is_own = step == OWN_STEP || base == BASE_NONE;
        command->sources[i] =
            expression->args.address[i] +
            (is_own ? bases[base] : operand_address(program, memory, step, base - BASE_INPUT));
        command->host_bytes +=
            is_own ? host_spans[base] : host_span(program, memory, step, base - BASE_INPUT);
    }
}

uint64_t encode_dispatches(const struct program *program, const struct program_memory *memory,
                           struct gpu_command *commands, struct gpu_job *work) {
    uint64_t host_bytes = 0;
    *work = (struct gpu_job){.commands = commands, .count = program->phase.dispatches};
    for (uint32_t step = program->phase.first; step < program->phase.end; step++) {
        const struct plan *plan = &program->steps[step].plan;
        uint64_t bases[BASE_COUNT] = {0}, host_spans[BASE_COUNT] = {0};
        host_bytes += find_bases(program, memory, step, bases, host_spans);
        for (uint32_t i = 0; i < plan->count; i++) {
            const struct dispatch *dispatch = &plan->dispatches[i];
            struct gpu_command *command = commands++;
            command->kind = GPU_DISPATCH;
            command->args = &dispatch->args;
            command->step = step;
            command->waits_for_bus = !dispatch->is_costly && host_spans[dispatch->bases[ARG_OUT]];
            work->zeroed_bytes += dispatch->args.zeroed_bytes;
            command->kernel_hash = dispatch->kernel_hash;
            command->bytes = dispatch->cost;
            command->host_bytes = 0;
            for (int slot = 0; slot < ARG_ADDRESSES; slot++) {
                command->address[slot] =
                    dispatch->args.address[slot] + bases[dispatch->bases[slot]];
                command->host_bytes += host_spans[dispatch->bases[slot]];
            }
            encode_expression(program, memory, plan_expression(plan, dispatch), bases, host_spans,
                              command);
        }
    }
    return host_bytes;
}
