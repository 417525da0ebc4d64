/* gather: takes elements of x by their indices along an axis. */
#include "daemon/ops/common/broadcast.h"
#include "daemon/ops/common/dense.h"
#include "daemon/ops/common/keys.h"
#include "daemon/ops/common/operation.h"
#include "daemon/ops/gather/args.h"

enum { X, INDICES };

static bool check(const struct step *step, const struct tuning *tuning, struct layout *result,
                  struct error *error) {
    (void)tuning;
    const struct layout *x = &step->inputs[X].layout, *indices = &step->inputs[INDICES].layout;
    if (!check_axis(step, error) || !check_integers(step, INDICES, error))
        return false;
    struct layout lines = line_starts(step, x), spread = indices_along_axis(step, indices);
    if ((x->ndim > 1 ? spread.ndim != x->ndim : spread.ndim > 1) ||
        !broadcast_shapes(&lines, &spread, result))
        return BAD(error,
                   "indices has shape %s; it must be a vector, or match x's %s on all but axis %u",
                   layout_shape_text(indices).text, layout_shape_text(x).text, step_axis(step));
    result->dtype = step_out_dtype(step, x->dtype);
    return true;
}

static void plan(const struct step *step, struct builder *builder) {
    const struct layout *result = &step->outputs[0].layout;
    struct source x = source_of(builder, step, X, false),
                  indices = source_of(builder, step, INDICES, false);
    uint64_t stride = x.layout.strides[step_axis(step)];
    x.layout = line_starts(step, &x.layout);
    indices.layout = indices_along_axis(step, &indices.layout);
    /* In place, x has to outlast the kernel, and to be left alone if an index is wrong. */
    struct array out = step->in_place ? build_scratch(builder, result->dtype, result->elements)
                                      : dense_output(builder, step, result->dtype);
    const struct shader *shader =
        &take_modules[copy_accumulator(builder->tuning, x.array.dtype, out.dtype)];
    struct dispatch *dispatch = build_broadcast(builder, shader, &x, &indices, result, out);
    uint32_t *constants = dispatch->kernel.constants;
    if (x.array.dtype == out.dtype)
        constants[ID_IN_TYPE] = constants[ID_OUT_TYPE] = bits_dtype(out.dtype);
    dispatch->args.AXIS_LENGTH = step_length(step);
    dispatch->args.AXIS_STRIDE = stride;
    dispatch->checks = true;
    builder->plan.cost += result->elements * SCATTERED_READ_COST;
    build_output_copy(builder, step, out);
}

static void list_kernels(const struct kernel_list *list) {
    list_kernel(list, take_modules, list->tuning->flat_tile);
}

const struct operation_code gather_code = {.check = check,
                                           .plan = plan,
                                           .list_kernels = list_kernels,
                                           .build_order = BUILD_EARLY,
                                           .explain_fault = explain_index_outside_axis};
