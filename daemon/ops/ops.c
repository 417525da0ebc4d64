#include "daemon/ops/ops.h"

#include <inttypes.h>
#include <string.h>

#include "daemon/ops/operation.h"
#include "proto/dtype.h"

static const struct operation_code *const codes[OPERATION_COUNT] = {
    [OPERATION_SCAN] = &scan_code,     [OPERATION_SORT_OFFSET] = &sort_offset_code,
    [OPERATION_REDUCE] = &reduce_code, [OPERATION_SOFTMAX] = &softmax_code,
    [OPERATION_COPY] = &copy_code,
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

static bool check_overlaps(const struct step *step, struct error *error) {
    const struct operand *out = &step->outputs[0];
    for (unsigned i = 0; i < OPERATION_MAX_INPUTS; i++) {
        const struct operand *in = &step->inputs[i];
        if (!in->given || !overlap(in, out))
            continue;
        if (i > 0 || in->offset != out->offset || !layout_same_places(&in->layout, &out->layout))
            return FAIL(error, VKM_BAD_ARGUMENT,
                        "it overlaps input %s; it may only be %s itself, element for element",
                        step->operation->inputs[i].name, step->operation->inputs[0].name);
    }
    return true;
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
    struct layout result = {0};
    if (!codes[operation->id]->check(step, tuning, &result, error))
        return false;
    if (!resolve_output(&step->outputs[0], &result, tuning, error) ||
        !check_overlaps(step, error)) {
        error_prefix(error, "output %s", operation->outputs[0].name);
        return false;
    }
    return true;
}

bool ops_places_fit(struct step *step) {
    for (int i = 0; i < STEP_OPERANDS; i++) {
        if (step_operand(step, i)->given && !is_aligned(step_operand(step, i)))
            return false;
    }
    struct error unused;
    return check_overlaps(step, &unused);
}

bool ops_plan(const struct step *step, const struct tuning *tuning, struct plan *plan,
              struct error *error) {
    struct builder builder = {.tuning = tuning};
    if (step->outputs[0].layout.elements > 0)
        codes[step->operation->id]->plan(step, &builder);
    *plan = builder.plan;
    if (builder.out_of_memory) {
        plan_free(plan);
        return FAIL(error, VKM_NO_MEMORY, "the daemon has no memory left to plan the job");
    }
    return true;
}

const char *ops_fault_text(uint32_t fault) {
    if (fault == JOB_FAULT_LOOK_BACK)
        return "a single-pass scan gave up waiting for an earlier workgroup; "
               "start vkmilld with --tune look_back=0 for this driver";
    return "a kernel reported an unknown fault";
}
