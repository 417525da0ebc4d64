#include "tests/fuzz/request/programs.h"

#include "daemon/ops/ops.h"
#include "daemon/ops/reduce/args.h"
#include "proto/printable.h"
#include "shaders/constants.h"
#include "tests/fuzz/fuzz.h"

static bool lies_within(const char *data, uint64_t bytes, const char *message, size_t size) {
    return !data || (data >= message && bytes <= size && (size_t)(data - message) <= size - bytes);
}

void require_valid_request(const struct request *request, const char *message, size_t size) {
    REQUIRE(request->id != 0 && request->after != request->id);
    REQUIRE(request->command <= COMMAND_STOP && request->step_count <= PROTO_MAX_STEPS);
    REQUIRE(request->priority >= -PROTO_MAX_PRIORITY && request->priority <= PROTO_MAX_PRIORITY);
    REQUIRE(lies_within(request->data, request->size, message, size));
    const struct naming *naming = request->naming;
    REQUIRE(!naming || (naming->name[0] && is_printable(naming->name, strlen(naming->name))));
    if (naming && naming->type.dtype)
        require_resolved(&naming->type);
    for (uint32_t index = 0; index < request->step_count; index++) {
        for (int i = 0; i < OPERATION_MAX_INPUTS; i++) {
            const struct operand *input = &request->steps[index].inputs[i];
            REQUIRE(lies_within(input->data, input->data_size, message, size));
            if (!input->linked)
                continue;
            REQUIRE(input->source_step < index && input->source_output < OPERATION_MAX_OUTPUTS);
            REQUIRE(request->steps[input->source_step].outputs[input->source_output].kept);
        }
    }
}

void require_valid_step(struct step *step) {
    for (int i = 0; i < STEP_OPERANDS; i++) {
        const struct operand *operand = step_operand(step, i);
        const struct layout *layout = &operand->layout;
        if (!operand->given)
            continue;
        require_resolved(layout);
        REQUIRE(operand->offset % dtype_size(layout->dtype) == 0);
        if (i >= OPERATION_MAX_INPUTS)
            REQUIRE(layout->span >= layout->elements * dtype_size(layout->dtype));
    }
}

static void require_valid_address(unsigned base, uint64_t offset, const struct plan *plan,
                                  struct step *step) {
    REQUIRE(base < BASE_COUNT);
    if (base == BASE_SCRATCH)
        REQUIRE(offset <= plan->scratch_size);
    else if (base == BASE_LENGTH)
        REQUIRE(step->operation->finds_length);
    else if (base >= BASE_KEPT)
        REQUIRE(step->outputs[base - BASE_KEPT].kept);
    else if (base >= BASE_INPUT) {
        const struct operand *operand = step_operand(step, (int)base - BASE_INPUT);
        REQUIRE(operand->given && !operand->unlisted && offset <= operand->layout.span);
    }
}

void require_valid_plan(const struct program *program, uint32_t step_index,
                        const struct gpu_traits *device) {
    const struct plan *plan = &program->steps[step_index].plan;
    struct step *step = &program->request.steps[step_index];
    if (program->steps[step_index].is_fused) {
        REQUIRE(step->outputs[0].unlisted && !plan->count);
        return;
    }
    for (int i = 0; i < OPERATION_MAX_OUTPUTS; i++)
        REQUIRE(plan->count || !step->outputs[i].given || !step->outputs[i].layout.elements);
    uint64_t zeroed_bytes = 0;
    for (uint32_t index = 0; index < plan->count; index++) {
        const struct dispatch *dispatch = &plan->dispatches[index];
        const struct dispatch_args *args = &dispatch->args;
        const struct shader *shader = dispatch->kernel.shader;
        uint32_t threads = dispatch->kernel.constants[ID_THREADS];
        REQUIRE(shader->words && (device->has_f64 || !strstr(shader->name, "f64")));
        REQUIRE(threads && threads <= device->max_threads && threads % device->subgroup_size == 0);
        REQUIRE(args->groups > 0);
        /* The first stage of a reduction has a thread for each piece, and no tiles. */
        if (dispatch->kernel.constants[ID_TEAM] &&
            dispatch->kernel.constants[ID_STAGE] != STAGE_THREADS)
            REQUIRE(args->groups >= (uint64_t)args->blocks * args->tiles);
        for (int i = 0; i < ARG_ADDRESSES; i++)
            require_valid_address(dispatch->bases[i], args->address[i], plan, step);
        zeroed_bytes += args->zeroed_bytes;
    }
    REQUIRE(zeroed_bytes <= ARG_MAX_ZEROES);
}

/* Returns the offset just past the farthest element that a kernel reads of a source. */
static uint64_t source_end(const struct expression_args *args, uint32_t source) {
    vkm_dtype dtype = (vkm_dtype)TYPE_FIELD(args->code[CODE_SOURCES + source / 4], source % 4 * 8);
    uint64_t end = args->address[source] + dtype_size(dtype), whole_axis = 0;
    for (uint32_t axis = 0; axis < FIELD(args->code[CODE_HEADER], HEADER_AXES); axis++) {
        uint64_t stride = args->axes[axis].steps[source] + whole_axis;
        REQUIRE(stride <= PROTO_MAX_SPAN_BYTES);
        end += stride * (args->axes[axis].extent - 1);
        whole_axis = stride * args->axes[axis].extent;
    }
    return end;
}

void require_valid_sources(const struct program *program, uint32_t index) {
    const struct plan *plan = &program->steps[index].plan;
    for (const struct planned_expression *one = plan->expressions;
         one && one < plan->expressions + plan->expression_count; one++) {
        for (uint32_t i = 0; i < FIELD(one->args.code[CODE_HEADER], HEADER_SOURCES); i++) {
            if (one->bases[i] == BASE_SCRATCH)
                REQUIRE(one->steps[i] == OWN_STEP &&
                        source_end(&one->args, i) <= plan->scratch_size);
            if (one->bases[i] < BASE_INPUT)
                continue;
            uint32_t step = one->steps[i] == OWN_STEP ? index : one->steps[i];
            REQUIRE(step <= index && one->bases[i] < BASE_OUTPUT);
            const struct operand *input =
                &program->request.steps[step].inputs[one->bases[i] - BASE_INPUT];
            REQUIRE(input->given && !input->expression);
            REQUIRE(source_end(&one->args, i) <= input->layout.span);
            REQUIRE(!input->linked || program_source(program, input)->last >= index);
        }
    }
}

static bool collide(const struct scratch_slot *a, const struct scratch_slot *b) {
    return a->first <= b->last && b->first <= a->last && a->offset < b->offset + b->size &&
           b->offset < a->offset + a->size;
}

void require_valid_scratch(const struct program *program) {
    const struct scratch_slot *slots[PROTO_MAX_STEPS * (1 + OPERATION_MAX_OUTPUTS)];
    size_t count = 0;
    for (uint32_t index = 0; index < program->request.step_count; index++) {
        const struct planned_step *planned = &program->steps[index];
        REQUIRE(!outgrew_its_scratch(planned));
        if (planned->scratch.size)
            slots[count++] = &planned->scratch;
        for (int i = 0; i < OPERATION_MAX_OUTPUTS; i++) {
            if (planned->kept[i].size)
                slots[count++] = &planned->kept[i];
        }
        for (int i = 0; i < OPERATION_MAX_INPUTS; i++) {
            const struct operand *input = &program->request.steps[index].inputs[i];
            if (!input->linked || input->expression)
                continue;
            const struct scratch_slot *source = program_source(program, input);
            REQUIRE(source->last >= index && input->offset <= source->size &&
                    input->layout.span <= source->size - input->offset);
        }
    }
    for (size_t i = 0; i < count; i++) {
        REQUIRE(slots[i]->offset % PLAN_SCRATCH_ALIGNMENT == 0);
        REQUIRE(slots[i]->size <= program->scratch_size &&
                slots[i]->offset <= program->scratch_size - slots[i]->size);
        for (size_t other = 0; other < i; other++)
            REQUIRE(!collide(slots[i], slots[other]));
    }
}

static void require_same_plan(const struct plan *a, const struct plan *b) {
    REQUIRE(a->count == b->count && a->scratch_size == b->scratch_size && a->cost == b->cost);
    for (uint32_t i = 0; i < a->count; i++) {
        const struct dispatch *x = &a->dispatches[i], *y = &b->dispatches[i];
        REQUIRE(x->kernel.shader == y->kernel.shader);
        REQUIRE(memcmp(x->kernel.constants, y->kernel.constants, sizeof x->kernel.constants) == 0);
        REQUIRE(memcmp(&x->args, &y->args, sizeof x->args) == 0);
        REQUIRE(memcmp(x->bases, y->bases, sizeof x->bases) == 0);
    }
    REQUIRE(a->expression_count == b->expression_count);
    for (uint32_t i = 0; i < a->expression_count; i++) {
        const struct planned_expression *x = &a->expressions[i], *y = &b->expressions[i];
        REQUIRE(memcmp(&x->args, &y->args, sizeof x->args) == 0);
        REQUIRE(memcmp(x->steps, y->steps, sizeof x->steps) == 0);
        REQUIRE(memcmp(x->bases, y->bases, sizeof x->bases) == 0);
    }
}

void require_same_program(const struct program *cached, const struct program *fresh) {
    const struct request *a = &cached->request, *b = &fresh->request;
    REQUIRE(a->step_count == b->step_count && cached->scratch_size == fresh->scratch_size);
    for (uint32_t index = 0; index < a->step_count; index++) {
        struct step *old = &a->steps[index], *new = &b->steps[index];
        REQUIRE(old->operation == new->operation);
        for (int i = 0; i < STEP_OPERANDS; i++) {
            const struct operand *x = step_operand(old, i), *y = step_operand(new, i);
            REQUIRE(x->given == y->given && x->position == y->position);
            REQUIRE(x->layout.dtype == y->layout.dtype && x->layout.span == y->layout.span);
            REQUIRE(layout_same_places(&x->layout, &y->layout));
        }
        REQUIRE(old->in_place == new->in_place);
        require_same_plan(&cached->steps[index].plan, &fresh->steps[index].plan);
    }
}
