/* scatter: puts values at their indices along an axis of x, or combines them with what is there. */
#include <inttypes.h>

#include "daemon/ops/common/dense.h"
#include "daemon/ops/expressions/elementwise.h"
#include "daemon/ops/scatter/tables.h"

enum { X, INDICES, VALUES };
enum { OUT, COUNTS };

/* True if `from` broadcasts to `to`, or may turn out to. */
static bool broadcasts_to(const struct layout *from, const struct layout *to) {
    struct layout wide = with_dimensions(from, to->ndim);
    bool fits = wide.ndim == to->ndim;
    for (uint32_t axis = 0; fits && axis < to->ndim; axis++)
        fits = wide.shape[axis] == 1 || wide.shape[axis] == to->shape[axis] ||
               axis_varies(&wide, axis) || axis_varies(to, axis);
    return fits;
}

/* Returns the shape that gather would give: x's, with as many along the axis as there are indices.
 * It is meaningful only if the indices have a rank that suits x. */
static struct layout shape_of_updates(const struct step *step) {
    const struct layout *x = &step->inputs[X].layout;
    struct layout indices = indices_along_axis(step, &step->inputs[INDICES].layout);
    if (x->ndim <= 1)
        return indices;
    uint32_t axis = step_axis(step), bit = 1U << axis;
    struct layout shape = {.dtype = x->dtype, .ndim = x->ndim};
    for (uint32_t i = 0; i < x->ndim; i++)
        shape.shape[i] = i == axis ? indices.shape[i] : x->shape[i];
    shape.varying = (x->varying & ~bit) | (indices.varying & bit);
    return shape;
}

static bool check_indices(const struct step *step, struct error *error) {
    const struct layout *x = &step->inputs[X].layout, *indices = &step->inputs[INDICES].layout;
    struct layout spread = indices_along_axis(step, indices), shape = shape_of_updates(step);
    if ((x->ndim > 1 ? spread.ndim != x->ndim : spread.ndim > 1) || !broadcasts_to(&spread, &shape))
        return BAD(error,
                   "indices has shape %s; it must be a vector, or broadcast to x's %s on all but "
                   "axis %u",
                   layout_shape_text(indices).text, layout_shape_text(x).text, step_axis(step));
    if (!layout_resolve(&shape, error) || shape.elements > MAX_LINE_LENGTH)
        return FAIL(error, VKM_TOO_LARGE,
                    "indices broadcasts to %s; the limit for scatter is %" PRIu64 " elements",
                    layout_shape_text(&shape).text, MAX_LINE_LENGTH);
    /* An empty result has no plan, and so no kernel to check the indices. */
    if (x->elements > 0 || shape.elements == 0 || shape.varying)
        return true;
    explain_index_outside_axis(step, error);
    return false;
}

static bool check_values(const struct step *step, vkm_dtype result, struct error *error) {
    const struct operand *values = &step->inputs[VALUES];
    const struct option_value *scalar = &step->options[OPTION_SCALAR];
    if (!check_operand_or_scalar(step, VALUES, "scatter", error))
        return false;
    if (scalar->given)
        return dtype_is_float(result) || scalar->number.kind == NUMBER_FLOAT ||
               dtype_holds(result, scalar->number) ||
               BAD(error, "scalar does not fit %s; give an out_dtype that holds it",
                   dtype_name(result));
    struct layout shape = shape_of_updates(step);
    return broadcasts_to(&values->layout, &shape) ||
           BAD(error, "values has shape %s; it must broadcast to %s, with one for each index",
               layout_shape_text(&values->layout).text, layout_shape_text(&shape).text);
}

static bool check(const struct step *step, const struct tuning *tuning, struct layout *results,
                  struct error *error) {
    (void)tuning;
    const struct layout *x = &step->inputs[X].layout;
    results[OUT] = layout_dense_like(x, step_out_dtype(step, x->dtype));
    results[COUNTS] = layout_dense_like(x, VKM_I64);
    return check_axis(step, error) && check_integers(step, INDICES, error) &&
           check_indices(step, error) && check_values(step, results[OUT].dtype, error);
}

/* Gives the scalar the result's type, except that the kernel converts a float to an integer. */
static void place_scalar(const struct step *step, struct updates *updates) {
    struct number scalar = step->options[OPTION_SCALAR].number;
    vkm_dtype dtype = step_out_dtype(step, step->inputs[X].layout.dtype);
    if (scalar.kind == NUMBER_FLOAT && !dtype_is_float(dtype))
        dtype = VKM_F64;
    updates->values.array.dtype = dtype;
    updates->scalar = number_bits(scalar, dtype);
}

static struct updates updates_of(struct builder *builder, const struct step *step) {
    struct updates updates = {.op = (enum scatter_op)step->options[OPTION_OP].choice,
                              .indices = source_of(builder, step, INDICES, false),
                              .shape = shape_of_updates(step),
                              .axis_length = step_length(step)};
    updates.indices.layout = indices_along_axis(step, &updates.indices.layout);
    updates.dims = dims_along(&updates.shape, step_axis(step));
    updates.shape.elements = dims_count(updates.dims);
    if (step->inputs[VALUES].given)
        updates.values = source_of(builder, step, VALUES, false);
    else
        place_scalar(step, &updates);
    return updates;
}

static struct array output_target(struct builder *builder, const struct step *step,
                                  unsigned index) {
    const struct operand *output = &step->outputs[index];
    if (!output->given)
        return NO_ARRAY;
    return dense_target(builder, step_output(step, index), &output->layout, output->layout.dtype);
}

/* Returns x as a dense array of the result's type. If only `some` elements of `out` will be written
 * later, `out` gets all of x now. */
static struct array start_from_x(struct builder *builder, const struct step *step, struct array out,
                                 bool some) {
    const struct layout *x = &step->inputs[X].layout;
    bool out_is_x = step->in_place && out.base == BASE_OUTPUT && !step->outputs[COUNTS].given;
    if (x->dense && x->dtype == out.dtype && (!some || out_is_x))
        return step_input(step, X);
    struct layout dense = layout_dense_like(x, out.dtype);
    build_copy(builder, step_input(step, X), x, out, &dense);
    return out;
}

/* The tables come first, since a wrong index must stop the step before it writes any output. */
static void plan(const struct step *step, struct builder *builder) {
    const struct operand *outputs = step->outputs;
    struct updates updates = updates_of(builder, step);
    struct tables tables = {0};
    if (updates.shape.elements > 0)
        tables = build_tables(builder, &updates, outputs[OUT].layout.dtype, outputs[COUNTS].given);
    uint64_t elements = step->inputs[X].layout.elements;
    bool some = tables.slots < elements || tables.targets.base != BASE_NONE;
    struct array out = output_target(builder, step, OUT);
    struct array counts = output_target(builder, step, COUNTS);
    struct array x = outputs[OUT].given ? start_from_x(builder, step, out, some) : NO_ARRAY;
    if (outputs[COUNTS].given && some)
        build_flat(builder, &clear_modules[ACC_U32], elements, NO_ARRAY, counts);
    if (tables.slots > 0)
        build_settling(builder, &updates, &tables, x, out, counts);
    deliver_target(builder, out, step_output(step, OUT), &outputs[OUT].layout);
    deliver_target(builder, counts, step_output(step, COUNTS), &outputs[COUNTS].layout);
}

static void list_kernels(const struct kernel_list *list) {
    list_kernel(list, deposit_modules, list->tuning->scatter_tile);
    list_kernel(list, settle_modules, flat_shape(list->tuning));
    list_kernel(list, targets_modules, flat_shape(list->tuning));
}

const struct operation_code scatter_code = {.check = check,
                                            .plan = plan,
                                            .list_kernels = list_kernels,
                                            .explain_fault = explain_index_outside_axis};
