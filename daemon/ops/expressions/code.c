#include "daemon/ops/expressions/code.h"

#include <string.h>
#include <sys/param.h>

#include "proto/dtype.h"

_Static_assert(ID_CODE + CODE_WORDS <= KERNEL_CONSTANTS, "a kernel's constants hold the code");
_Static_assert(MAX_SOURCES + MAX_INSTRUCTIONS < 1 << FIELD_BITS, "a field holds any slot");

/* lavapipe runs both sides of each branch, so its general kernel runs every operator for every
 * instruction, with one turn of each loop. It silently ends an invocation's loops after 65,535
 * turns in all, and the rest of a kernel takes under half of those. */
#define COST_PER_INSTRUCTION 64
#define TURNS_PER_INSTRUCTION 8
#define MAX_TURNS 32768
#define PROHIBITIVE_COST (UINT64_C(1) << 60)

static uint64_t source_size(const struct expression_source *source) {
    return source->dtype ? dtype_size(source->dtype) : 1;
}

/* Lists the axes, the fastest first, with each source's strides as their steps. Axes that continue
 * one another in every source are merged. Returns their number, which is at least 1. */
static uint32_t merge_axes(const struct expression *expression, struct expression_axis *axes) {
    const struct layout *shape = &expression->layout;
    uint32_t count = 0;
    axes[0] = (struct expression_axis){.extent = 1};
    for (uint32_t axis = shape->ndim; axis-- > 0;) {
        if (shape->shape[axis] == 1)
            continue;
        struct expression_axis next = {.extent = shape->shape[axis]};
        struct expression_axis *last = &axes[count ? count - 1 : 0];
        bool continues = count > 0;
        for (uint32_t i = 0; i < expression->source_count; i++) {
            next.steps[i] = expression->sources[i].strides[axis];
            continues = continues && next.steps[i] == last->steps[i] * last->extent;
        }
        if (continues)
            last->extent *= next.extent;
        else
            axes[count++] = next;
    }
    return MAX(count, 1);
}

/* Turns each stride into a step, which is what is left once the faster axis has gone on evenly. */
static void find_steps(struct expression_axis *axes, uint32_t count, uint32_t sources) {
    for (uint32_t axis = count; axis-- > 1;) {
        struct expression_axis *faster = &axes[axis - 1];
        faster->reciprocal = UINT64_MAX / faster->extent + 1;
        for (uint32_t i = 0; i < sources; i++)
            axes[axis].steps[i] -= faster->steps[i] * faster->extent;
    }
}

/* Returns a source's spacing, and sets in `misfits` the bits of the distances that a run must
 * divide. */
static uint32_t spacing_of(const struct expression_axis *axes, uint32_t count, uint32_t source,
                           uint64_t size, uint64_t *misfits) {
    uint64_t steps = 0, stride = axes[0].steps[source];
    for (uint32_t axis = 1; axis < count; axis++)
        steps |= axes[axis].steps[source];
    if (stride != size)
        return stride ? SPACING_ANY : SPACING_ZERO;
    *misfits |= steps >> __builtin_ctzll(size);
    return steps ? SPACING_ONE : SPACING_DENSE;
}

static uint32_t slot_of(const struct expression *expression, struct value value) {
    return value.index < MAX_SOURCES ? value.index
                                     : value.index - MAX_SOURCES + expression->source_count;
}

static void write_instructions(const struct expression *expression, struct expression_args *args) {
    uint32_t scalars = 0;
    for (uint32_t i = 0; i < expression->length; i++) {
        const struct instruction *one = &expression->instructions[i];
        const struct value *operands = one->operands;
        uint32_t a = slot_of(expression, operands[0]), a_type = operands[0].dtype;
        uint32_t b_type = one->op == OPERATOR_CONVERT ? one->result : operands[1].dtype;
        if (one->op == OPERATOR_SCALAR) {
            a_type = one->result;
            args->scalars[a = scalars++] = one->scalar;
        }
        args->code[CODE_INSTRUCTIONS + i] = one->op << INSTRUCTION_OPERATOR | a << INSTRUCTION_A |
                                            slot_of(expression, operands[1]) << INSTRUCTION_B |
                                            slot_of(expression, operands[2]) << INSTRUCTION_C |
                                            a_type << INSTRUCTION_A_TYPE |
                                            b_type << INSTRUCTION_B_TYPE;
    }
}

void code_write(const struct expression *expression, struct planned_expression *planned) {
    struct expression_args *args = &planned->args;
    memset(planned, 0, sizeof *planned);
    uint32_t axes = merge_axes(expression, args->axes);
    find_steps(args->axes, axes, expression->source_count);
    /* A run stays within the fastest axis. With only one axis, a kernel sees to that itself, except
     * that its idle threads read the first run. */
    uint64_t extent = args->axes[0].extent;
    uint64_t misfits = MAX_BATCH | (axes > 1 || extent < MAX_BATCH ? extent : 0);
    for (uint32_t i = 0; i < expression->source_count; i++) {
        const struct expression_source *source = &expression->sources[i];
        uint32_t spacing = spacing_of(args->axes, axes, i, source_size(source), &misfits);
        args->code[CODE_SOURCES + i / 4] |= (source->dtype | spacing << SOURCE_SPACING)
                                            << i % 4 * 8;
        args->address[i] = source->offset;
        planned->steps[i] = (uint8_t)source->step;
        planned->bases[i] = (uint8_t)source->base;
    }
    planned->elements = expression->layout.elements;
    write_instructions(expression, args);
    args->all_ones = UINT64_MAX;
    args->code[CODE_HEADER] = expression->source_count << HEADER_SOURCES |
                              expression->length << HEADER_LENGTH |
                              slot_of(expression, expression->result) << HEADER_RESULT |
                              axes << HEADER_AXES | (uint32_t)(misfits & -misfits) << HEADER_RUN |
                              (uint32_t)(expression->layout.elements > UINT32_MAX) << HEADER_LONG;
}

uint64_t code_cost_on_lavapipe(const struct plan *plan, const struct dispatch *dispatch) {
    const struct planned_expression *planned = plan_expression(plan, dispatch);
    if (!planned)
        return 0;
    const uint32_t *constants = dispatch->kernel.constants,
                   header = planned->args.code[CODE_HEADER];
    uint64_t length = FIELD(header, HEADER_LENGTH);
    uint64_t turns = (FIELD(header, HEADER_SOURCES) + 1) * (FIELD(header, HEADER_AXES) + 2) +
                     (length + 1) * TURNS_PER_INSTRUCTION;
    uint64_t items = constants[ID_TEAM]
                         ? constants[ID_LINES] * constants[ID_CHUNKS] * constants[ID_CHUNK]
                         : constants[ID_ITEMS];
    if (MAX(dispatch->args.rounds, 1) * items * turns > MAX_TURNS)
        return PROHIBITIVE_COST;
    return planned->elements * length * COST_PER_INSTRUCTION;
}
