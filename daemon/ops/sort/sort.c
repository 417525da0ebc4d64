/* sort: a stable sort along an axis or within each segment, giving keys, indices or values. */
#include "daemon/ops/common/dense.h"
#include "daemon/ops/common/operation.h"
#include "daemon/ops/common/radix.h"
#include "daemon/ops/common/rows.h"
#include "daemon/ops/sort/segments/segment_sort.h"

enum { X, VALUES };

static bool check_values(const struct step *step, struct layout *result, struct error *error) {
    const struct operand *values = &step->inputs[VALUES];
    if (values->given != step->outputs[OUTPUT_VALUES].given)
        return BAD(error, "%s values is missing; it goes with the %s values",
                   values->given ? "output" : "input", values->given ? "input" : "output");
    if (values->given && !check_same_shape(step, VALUES, error))
        return false;
    if (step->options[OPTION_OUT_DTYPE].given && !step->outputs[OUTPUT_KEYS].given &&
        !step->outputs[OUTPUT_INDICES].given)
        return BAD(error, "out_dtype needs the output keys or indices");
    *result = layout_dense_like(&step->inputs[X].layout, values->layout.dtype);
    return true;
}

static bool check(const struct step *step, const struct tuning *tuning, struct layout *results,
                  struct error *error) {
    (void)tuning;
    return check_axis(step, error) && check_bits(step, error) &&
           check_ordered_results(step, step_length(step), results, error) &&
           check_values(step, &results[OUTPUT_VALUES], error);
}

/* Adds a sort that gives both indices and values. It moves the positions, which then fetch the
 * values from a copy: the output may be the input, and scattered reads across a bus are slow. */
static void build_both(struct builder *builder, const struct step *step,
                       const struct ordering *ordering, struct pairs in, struct pairs out) {
    uint64_t all = ordering->rows * ordering->length;
    struct array values = in.payload, positions = build_scratch(builder, VKM_U32, all);
    if (values.base != BASE_SCRATCH) {
        values = build_scratch(builder, values.dtype, all);
        build_dense_copy(builder, all, in.payload, values);
    }
    build_sort(builder, ordering, (struct pairs){.keys = in.keys},
               (struct pairs){out.keys, positions});

    struct ordering by_position = {
        .dtype = VKM_U32, .rows = ordering->rows, .length = ordering->length};
    struct tile_shape shape = builder->tuning->short_tile;
    build_on_keys(builder, gather_modules, &by_position, shape, 1,
                  (struct pairs){positions, values}, (struct pairs){.payload = out.payload})
        ->args.groups = (uint32_t)divide_up(all, tile_size(shape));
    deliver_rows(builder, step, OUTPUT_INDICES, positions);
}

/* Returns the array that takes the indices of a sort that also has values. They may overwrite x,
 * by which the values are sorted afterwards, so a step in place writes them to scratch first. */
static struct array segment_indices(struct builder *builder, const struct step *step) {
    const struct layout *layout = &step->outputs[OUTPUT_INDICES].layout;
    return step->in_place ? build_scratch(builder, VKM_U32, layout->elements)
                          : rows_output(builder, step, OUTPUT_INDICES, layout->dtype);
}

static void plan(const struct step *step, struct builder *builder) {
    struct ordering ordering = step_ordering(step, step->options[OPTION_DESCENDING].flag);
    bool has_values = step->inputs[VALUES].given;
    unsigned payload = has_values ? OUTPUT_VALUES : OUTPUT_INDICES;
    struct pairs in = {.keys = rows_input(builder, step, X)};
    if (has_values)
        in.payload = rows_input(builder, step, VALUES);
    struct pairs out = {.keys = rows_output(builder, step, OUTPUT_KEYS, ordering.dtype)};
    out.payload = rows_output(builder, step, payload, step->outputs[payload].layout.dtype);
    bool both = has_values && step->outputs[OUTPUT_INDICES].given;
    if (step_segments(step)) {
        struct array indices = both ? segment_indices(builder, step) : NO_ARRAY;
        build_segment_sort(builder, step, &ordering, in, out, indices);
        if (both)
            deliver_rows(builder, step, OUTPUT_INDICES, indices);
    } else if (both) {
        build_both(builder, step, &ordering, in, out);
    } else {
        build_sort(builder, &ordering, in, out);
    }
    deliver_rows(builder, step, OUTPUT_KEYS, out.keys);
    deliver_rows(builder, step, payload, out.payload);
}

static void list_kernels(const struct kernel_list *list) {
    list_kernel(list, gather_modules, list->tuning->short_tile);
    list_segment_sort(list);
}

const struct operation_code sort_code = {
    .check = check, .plan = plan, .list_kernels = list_kernels, .build_order = BUILD_LAST};
