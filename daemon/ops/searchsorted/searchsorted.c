/* searchsorted: finds where each query would be inserted in a sorted row. */
#include "daemon/ops/common/broadcast.h"
#include "daemon/ops/common/dense.h"
#include "daemon/ops/common/operation.h"
#include "daemon/ops/searchsorted/args.h"

enum { X, QUERIES };

/* Returns the type to compare in. With any integer type, the kernel compares integers exactly. */
static vkm_dtype work_dtype(const struct step *step) {
    vkm_dtype x = step->inputs[X].layout.dtype, queries = step->inputs[QUERIES].layout.dtype;
    return dtype_is_float(x) || dtype_is_float(queries) ? common_dtype(x, queries) : VKM_U32;
}

static bool check(const struct step *step, const struct tuning *tuning, struct layout *result,
                  struct error *error) {
    (void)tuning;
    const struct layout *x = &step->inputs[X].layout, *queries = &step->inputs[QUERIES].layout;
    struct layout rows = line_starts(step, x);
    if ((x->ndim > 1 && queries->ndim != 1 && !shapes_may_match(x, queries, x->ndim - 1)) ||
        !broadcast_shapes(&rows, queries, result))
        return BAD(
            error,
            "queries has shape %s; it must be a vector, or match x's %s on all but the last axis",
            layout_shape_text(queries).text, layout_shape_text(x).text);
    return check_line_length(step, error) &&
           check_integer_result(step, "insertion points", step_length(step), &result->dtype, error);
}

static void plan(const struct step *step, struct builder *builder) {
    const struct layout *result = &step->outputs[0].layout;
    struct source x = source_of(builder, step, X, true),
                  queries = source_of(builder, step, QUERIES, false);
    uint64_t length = step_length(step), stride = x.layout.strides[step_axis(step)];
    x.layout = line_starts(step, &x.layout);
    struct array out = dense_output(builder, step, result->dtype);
    const struct shader *shader =
        &search_modules[comparing_accumulator(builder->tuning, x.array.dtype, queries.array.dtype)];
    struct dispatch *dispatch = build_broadcast(builder, shader, &x, &queries, result, out);
    dispatch->kernel.constants[ID_WORK_TYPE] = work_dtype(step);
    dispatch->args.SORTED_LENGTH = length;
    dispatch->args.SORTED_STRIDE = stride;
    dispatch->args.flags = step->options[OPTION_RIGHT].flag ? FLAG_RIGHT : 0;
    /* The first steps of all searches meet the same keys, which stay in the cache. */
    uint64_t steps = 64 - (uint64_t)__builtin_clzll(length | 1);
    builder->plan.cost += result->elements * steps * SCATTERED_READ_COST / 4;
    build_output_copy(builder, step, out);
}

static void list_kernels(const struct kernel_list *list) {
    list_kernel(list, search_modules, list->tuning->flat_tile);
}

const struct operation_code searchsorted_code = {
    .check = check, .plan = plan, .list_kernels = list_kernels};
