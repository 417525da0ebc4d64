#include "daemon/ops/ops.h"

#include <inttypes.h>
#include <string.h>

#include "daemon/ops/operation.h"
#include "proto/dtype.h"

static const struct operation_code *const codes[OPERATION_COUNT] = {
    [OPERATION_SCAN] = &scan_code,           [OPERATION_SORT_OFFSET] = &sort_offset_code,
    [OPERATION_REDUCE] = &reduce_code,       [OPERATION_SOFTMAX] = &softmax_code,
    [OPERATION_COPY] = &copy_code,           [OPERATION_SORT] = &sort_code,
    [OPERATION_HISTOGRAM] = &histogram_code, [OPERATION_TOPK] = &topk_code,
};

static bool is_aligned(const struct operand *operand) {
    return (operand->offset & (dtype_size(operand->layout.dtype) - 1)) == 0;
}

static bool resolve_operand(struct operand *operand, const struct tuning *tuning,
                            struct error *error) {
    struct layout *layout = &operand->layout;
    if (!layout_resolve(layout, error) || !check_device_has(tuning, layout->dtype, error))
        return false;
    if (!is_aligned(operand))
        return FAIL(error, VKM_BAD_ARGUMENT,
                    "offset %" PRIu64 " is not a multiple of the %u bytes of %s", operand->offset,
                    dtype_size(layout->dtype), dtype_name(layout->dtype));
    return true;
}

static bool resolve_output(struct operand *output, const struct layout *result,
                           const struct tuning *tuning, struct error *error) {
    struct layout *layout = &output->layout;
    if (layout->dtype != VKM_NO_DTYPE && layout->dtype != result->dtype)
        return FAIL(error, VKM_BAD_ARGUMENT,
                    "dtype is %s, but the result is %s; out_dtype asks for another type",
                    dtype_name(layout->dtype), dtype_name(result->dtype));
    if (output->has_shape && !layout_same_shape(layout, result))
        return FAIL(error, VKM_BAD_ARGUMENT, "shape is %s, but the result's is %s",
                    layout_shape_text(layout).text, layout_shape_text(result).text);
    if (layout->has_strides && !output->has_shape && output->stride_count != result->ndim)
        return FAIL(error, VKM_BAD_ARGUMENT, "there are %u strides, but the result's shape is %s",
                    output->stride_count, layout_shape_text(result).text);
    layout->dtype = result->dtype;
    layout->ndim = result->ndim;
    memcpy(layout->shape, result->shape, sizeof layout->shape);
    return resolve_operand(output, tuning, error) && layout_check_writable(layout, error);
}

static bool overlap(const struct operand *a, const struct operand *b) {
    if (!a->buffer || a->buffer != b->buffer || !a->layout.span || !b->layout.span)
        return false;
    return a->offset <= b->offset ? b->offset - a->offset < a->layout.span
                                  : a->offset - b->offset < b->layout.span;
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
        if (overlap(in, out) && (i != replaced || !is_same_place(in, out)))
            return FAIL(error, VKM_BAD_ARGUMENT,
                        "it overlaps input %s; it may only be %s itself, element for element",
                        operation->inputs[i].name, operation->inputs[replaced].name);
    }
    for (unsigned i = 0; i < output; i++) {
        if (overlap(&step->outputs[i], out))
            return FAIL(error, VKM_BAD_ARGUMENT, "it overlaps output %s",
                        operation->outputs[i].name);
    }
    return true;
}

/* A step that names no output has the first, and those that go with its inputs. */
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

bool ops_check(struct step *step, const struct tuning *tuning, struct error *error) {
    const struct operation *operation = step->operation;
    for (unsigned i = 0; operation->inputs[i].name; i++) {
        if (!step->inputs[i].given && !operation->inputs[i].optional)
            return FAIL(error, VKM_BAD_ARGUMENT, "input %s is missing", operation->inputs[i].name);
        if (step->inputs[i].given && !resolve_operand(&step->inputs[i], tuning, error)) {
            error_prefix(error, "input %s", operation->inputs[i].name);
            return false;
        }
    }
    give_default_outputs(step);
    struct layout results[OPERATION_MAX_OUTPUTS] = {0};
    if (!codes[operation->id]->check(step, tuning, results, error))
        return false;
    for (unsigned i = 0; i < OPERATION_MAX_OUTPUTS; i++) {
        if (step->outputs[i].given &&
            (!resolve_output(&step->outputs[i], &results[i], tuning, error) ||
             !check_overlaps(step, i, error))) {
            error_prefix(error, "output %s", operation->outputs[i].name);
            return false;
        }
    }
    return true;
}

bool ops_places_fit(struct step *step) {
    for (int i = 0; i < STEP_OPERANDS; i++) {
        if (step_operand(step, i)->given && !is_aligned(step_operand(step, i)))
            return false;
    }
    struct error unused;
    for (unsigned i = 0; i < OPERATION_MAX_OUTPUTS; i++) {
        if (step->outputs[i].given && !check_overlaps(step, i, &unused))
            return false;
    }
    return true;
}

static bool has_results(const struct step *step) {
    for (unsigned i = 0; i < OPERATION_MAX_OUTPUTS; i++) {
        if (step->outputs[i].layout.elements > 0)
            return true;
    }
    return false;
}

static void mark_dispatches_after_waits(struct plan *plan) {
    bool waited = false;
    for (uint32_t i = 0; i < plan->count; i++) {
        struct dispatch *dispatch = &plan->dispatches[i];
        dispatch->record.flags |= waited ? JOB_AFTER_WAIT : 0;
        waited = waited || dispatch->kernel.constants[ID_PASS] == PASS_LOOK_BACK;
    }
}

bool ops_plan(const struct step *step, const struct tuning *tuning, struct plan *plan,
              struct error *error) {
    struct builder builder = {.tuning = tuning};
    if (has_results(step))
        codes[step->operation->id]->plan(step, &builder);
    *plan = builder.plan;
    if (builder.out_of_memory) {
        plan_free(plan);
        return FAIL(error, VKM_NO_MEMORY, "the daemon has no memory left to plan the job");
    }
    mark_dispatches_after_waits(plan);
    return true;
}

void ops_explain_fault(const struct step *step, uint32_t fault, struct error *error) {
    if (fault == JOB_FAULT_OUTSIDE_BINS)
        error_set(error, VKM_BAD_ARGUMENT, "x holds a value outside the bins, 0 to %" PRId64,
                  step->options[OPTION_BINS].integer - 1);
    else if (fault == JOB_FAULT_LOOK_BACK)
        error_set(error, VKM_DEVICE_ERROR,
                  "a single-pass kernel gave up waiting for an earlier workgroup; "
                  "start vkmilld with --tune look_back=0 for this driver");
    else
        error_set(error, VKM_DEVICE_ERROR, "a kernel reported an unknown fault");
}
