#include "daemon/ops/ops.h"

#include <inttypes.h>
#include <sys/param.h>

#include "daemon/ops/common/dense.h"
#include "daemon/ops/common/operation.h"
#include "daemon/ops/common/segments.h"
#include "daemon/ops/expressions/code.h"
#include "proto/dtype.h"

#define DECLARE_CODE(name, id, input_count) extern const struct operation_code name##_code;
FOR_EACH_OPERATION(DECLARE_CODE)
#define LIST_CODE(name, id, input_count) [id] = &name##_code,
const struct operation_code *const operation_codes[] = {FOR_EACH_OPERATION(LIST_CODE)};

static bool is_aligned(const struct operand *operand) {
    return (operand->offset & (dtype_size(operand->layout.dtype) - 1)) == 0;
}

static bool resolve_operand(struct operand *operand, struct error *error) {
    struct layout *layout = &operand->layout;
    if (!layout_resolve(layout, error))
        return false;
    if (!is_aligned(operand))
        return BAD(error, "offset %" PRIu64 " is not a multiple of the %u bytes of %s",
                   operand->offset, dtype_size(layout->dtype), dtype_name(layout->dtype));
    return true;
}

/* check_shape() checks an output's shape against the result's. On an axis that has varied, the
 * length is a capacity, which can be checked only once the result's length is known. */
static bool check_shape(const struct operand *output, const struct layout *result,
                        struct error *error) {
    const struct layout *layout = &output->layout;
    bool same = layout->ndim == result->ndim, fits = true;
    for (uint32_t axis = 0; axis < result->ndim; axis++) {
        if (!(output->capacity_axes >> axis & 1))
            same = same && layout->shape[axis] == result->shape[axis];
        else if (!(result->varying >> axis & 1))
            fits = fits && layout->shape[axis] >= result->shape[axis];
    }
    if (!same)
        return BAD(error, "shape is %s, but the result's is %s%s", layout_shape_text(layout).text,
                   result->varying ? "at most " : "", layout_shape_text(result).text);
    return fits || BAD(error, "shape has room for %s, but the result's is %s",
                       layout_shape_text(layout).text, layout_shape_text(result).text);
}

static bool resolve_output(struct operand *output, const struct layout *result,
                           struct error *error) {
    struct layout *layout = &output->layout;
    if (layout->dtype != VKM_NO_DTYPE && layout->dtype != result->dtype)
        return BAD(error, "dtype is %s, but the result is %s; out_dtype asks for another type",
                   dtype_name(layout->dtype), dtype_name(result->dtype));
    output->capacity_axes |= result->varying;
    if (output->has_shape && !check_shape(output, result, error))
        return false;
    if (output->capacity_axes && layout->pack_lanes)
        return BAD(error, "it cannot be packed, since its length depends on the data");
    if (layout->has_strides && !output->has_shape && output->stride_count != result->ndim)
        return BAD(error, "there are %u strides, but the result's shape is %s",
                   output->stride_count, layout_shape_text(result).text);
    layout->dtype = result->dtype;
    layout->ndim = result->ndim;
    layout->varying = result->varying;
    for (uint32_t axis = 0; axis < VKM_MAX_DIMS; axis++)
        layout->shape[axis] =
            output->has_shape ? MIN(layout->shape[axis], result->shape[axis]) : result->shape[axis];
    return resolve_operand(output, error) && layout_check_writable(layout, error);
}

static bool is_same_place(const struct operand *a, const struct operand *b) {
    return a->offset == b->offset && layout_same_places(&a->layout, &b->layout);
}

static bool check_overlaps(const struct step *step, unsigned output, struct error *error) {
    const struct operation *operation = step->operation;
    const struct operand *out = &step->outputs[output];
    unsigned replaced = operation_replaced_input(operation, operation->outputs[output].name);
    for (unsigned i = 0; i < OPERATION_MAX_INPUTS; i++) {
        const struct operand *in = &step->inputs[i];
        if (operands_overlap(in, out) && (i != replaced || !is_same_place(in, out)))
            return BAD(error, "it overlaps input %s; it may only be %s itself, element for element",
                       operation->inputs[i].name, operation->inputs[replaced].name);
    }
    for (unsigned i = 0; i < output; i++) {
        if (operands_overlap(&step->outputs[i], out))
            return BAD(error, "it overlaps output %s", operation->outputs[i].name);
    }
    return true;
}

static bool is_in_place(const struct step *step) {
    for (unsigned output = 0; output < OPERATION_MAX_OUTPUTS; output++) {
        for (unsigned i = 0; step->outputs[output].buffer && i < OPERATION_MAX_INPUTS; i++) {
            if (operands_overlap(&step->inputs[i], &step->outputs[output]))
                return true;
        }
    }
    return false;
}

/* A step that names no output gets the first one, and each that shares its name with a given
 * input. */
static void give_default_outputs(struct step *step) {
    for (unsigned i = 0; i < OPERATION_MAX_OUTPUTS; i++) {
        if (step->outputs[i].given)
            return;
    }
    for (unsigned i = 0; step->operation->outputs[i].name; i++) {
        unsigned input =
            operation_replaced_input(step->operation, step->operation->outputs[i].name);
        step->outputs[i].given = i == 0 || (input != 0 && step->inputs[input].given);
    }
}

static bool check_required_options(const struct step *step, struct error *error) {
    for (const struct option_spec *spec = step->operation->options; spec->name; spec++) {
        bool given = step->options[spec->id].given;
        if (spec->required == REQUIRED && !given)
            return BAD(error, "option %s is missing", spec->name);
        if (spec->required == REQUIRED_OR_NEXT && given == step->options[spec[1].id].given)
            return BAD(error, "%s needs %s or %s, and has %s", step->operation->name, spec->name,
                       spec[1].name, given ? "both" : "neither");
    }
    return true;
}

bool ops_check(struct step *step, const struct tuning *tuning, struct error *error) {
    const struct operation *operation = step->operation;
    for (unsigned i = 0; operation->inputs[i].name; i++) {
        if (!step->inputs[i].given && !operation->inputs[i].optional)
            return BAD(error, "input %s is missing", operation->inputs[i].name);
        if (step->inputs[i].given && !resolve_operand(&step->inputs[i], error))
            return FAIL_IN(error, "input %s", operation->inputs[i].name);
    }
    give_default_outputs(step);
    struct layout results[OPERATION_MAX_OUTPUTS] = {0};
    if (!check_required_options(step, error) || !check_segments(step, error) ||
        !operation_codes[operation->id]->check(step, tuning, results, error))
        return false;
    for (unsigned i = 0; i < OPERATION_MAX_OUTPUTS; i++) {
        if (step->outputs[i].given && (!resolve_output(&step->outputs[i], &results[i], error) ||
                                       !check_overlaps(step, i, error)))
            return FAIL_IN(error, "output %s", operation->outputs[i].name);
    }
    step->in_place = is_in_place(step);
    return true;
}

static bool has_output_elements(const struct step *step) {
    for (unsigned i = 0; i < OPERATION_MAX_OUTPUTS; i++) {
        if (step->outputs[i].layout.elements > 0)
            return true;
    }
    return false;
}

/* mark_risks() notes whether the plan can fail on the device, and flags each dispatch that follows
 * one that may leave its results incomplete. */
static void mark_risks(struct plan *plan) {
    bool risked = false;
    for (uint32_t i = 0; i < plan->count; i++) {
        struct dispatch *dispatch = &plan->dispatches[i];
        dispatch->args.flags |= risked ? FLAG_MAY_FOLLOW_FAULT : 0;
        plan->may_fail |= dispatch->checks || dispatch->kernel.constants[ID_SPINS] ||
                          dispatch->kernel.constants[ID_PASS] == PASS_LOOK_BACK;
        risked =
            risked || dispatch->checks || dispatch->kernel.constants[ID_PASS] == PASS_LOOK_BACK;
    }
}

static uint32_t hash_kernel(const struct kernel *kernel) {
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = (uintptr_t)kernel->shader;
    for (int id = 0; id < ID_COUNT; id++)
        hash = (hash + kernel->constants[id]) * golden;
    return (uint32_t)(hash >> 32);
}

/* A kept output is written densely to where it is kept, and then copied to the client's tensor if
 * there is one. An operation that finds its length must write both itself. */
static void plan_step(const struct step *step, struct builder *builder) {
    const struct operation_code *code = operation_codes[step->operation->id];
    if (step->operation->finds_length) {
        code->plan(step, builder);
        return;
    }
    struct step inner = *step;
    for (unsigned i = 0; i < OPERATION_MAX_OUTPUTS; i++) {
        const struct layout *layout = &step->outputs[i].layout;
        if (step->outputs[i].kept)
            inner.outputs[i].layout = layout_dense_like(layout, layout->dtype);
    }
    code->plan(&inner, builder);
    for (unsigned i = 0; i < OPERATION_MAX_OUTPUTS; i++) {
        const struct operand *output = &step->outputs[i];
        struct array place = {.base = (enum plan_base)(BASE_OUTPUT + i),
                              .dtype = output->layout.dtype};
        if (output->kept && !output->unlisted)
            build_copy(builder, step_output(step, i), &inner.outputs[i].layout, place,
                       &output->layout);
    }
}

bool ops_plan(const struct step *step, const struct tuning *tuning, struct plan *plan,
              struct error *error) {
    struct builder builder = {.tuning = tuning};
    if (has_output_elements(step) || step->operation->finds_length || step_segments(step))
        plan_step(step, &builder);
    build_settle_cost(&builder);
    *plan = builder.plan;
    if (builder.out_of_memory) {
        plan_free(plan);
        return FAIL(error, VKM_NO_MEMORY, "the daemon has no memory left to plan the job");
    }
    mark_risks(plan);
    for (uint32_t i = 0; i < plan->count; i++) {
        plan->dispatches[i].kernel_hash = hash_kernel(&plan->dispatches[i].kernel);
        if (tuning->lockstep)
            plan->interpreting_cost += code_cost_on_lavapipe(plan, &plan->dispatches[i]);
    }
    return true;
}

void ops_explain_fault(const struct step *step, uint32_t fault, struct error *error) {
    if (fault == FAULT_FIRST_OFFSET)
        error_set(error, VKM_BAD_ARGUMENT, "segments must start with 0");
    else if (fault == FAULT_LAST_OFFSET)
        error_set(error, VKM_BAD_ARGUMENT, "segments must end with the length of x, %" PRIu64,
                  step_length(step));
    else if (fault == FAULT_OFFSET_ORDER)
        error_set(error, VKM_BAD_ARGUMENT,
                  "segments must be ascending offsets from 0 to %" PRIu64
                  ", but one falls or lies outside those",
                  step_length(step));
    else if (fault == FAULT_LOOK_BACK)
        error_set(error, VKM_DEVICE_ERROR,
                  "a single-pass kernel gave up waiting for an earlier workgroup; "
                  "start vkmilld with --tune look_back=0 for this driver");
    else if (operation_codes[step->operation->id]->explain_fault)
        operation_codes[step->operation->id]->explain_fault(step, error);
    else
        error_set(error, VKM_DEVICE_ERROR, "a kernel reported an unknown fault");
}
