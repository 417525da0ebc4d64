#include "daemon/ops/common/rows.h"

#include <sys/param.h>

#include "daemon/ops/common/dense.h"
#include "daemon/ops/common/operation.h"

bool check_ordered_results(const struct step *step, uint64_t kept, struct layout *results,
                           struct error *error) {
    uint64_t length = step_length(step);
    if (!check_line_length(step, error))
        return false;
    struct layout *keys = &results[OUTPUT_KEYS], *indices = &results[OUTPUT_INDICES];
    *keys = step->inputs[0].layout;
    if (kept != length) {
        keys->ndim = MAX(keys->ndim, 1);
        keys->shape[step_axis(step)] = kept;
    }
    *indices = *keys;
    if (step->outputs[OUTPUT_INDICES].given)
        return check_integer_result(step, "indices", MAX(length, 1) - 1, &indices->dtype, error);
    keys->dtype = step_out_dtype(step, keys->dtype);
    return true;
}

struct ordering step_ordering(const struct step *step, bool descending) {
    const struct layout *x = &step->inputs[0].layout;
    const struct option_value *bits = &step->options[OPTION_BITS];
    uint64_t length = step_length(step);
    return (struct ordering){
        .dtype = x->dtype,
        .descending = descending,
        .bits = bits->given ? bits->bits : (struct bit_range){0, 8 * dtype_size(x->dtype)},
        .rows = x->elements / MAX(length, 1),
        .length = length,
        .kept = length,
    };
}

/* Returns a layout of the same elements in the same places, with `axis` moved to the end. */
static struct layout with_axis_last(const struct layout *layout, uint32_t axis) {
    struct layout moved = *layout;
    for (uint32_t to = axis; to < layout->ndim; to++) {
        uint32_t from = to + 1 < layout->ndim ? to + 1 : axis;
        moved.shape[to] = layout->shape[from];
        moved.strides[to] = layout->strides[from];
        if (layout_packs(layout, from))
            moved.pack_axis = to;
    }
    moved.has_strides = true;
    struct error unused;
    layout_resolve(&moved, &unused);
    return moved;
}

struct array rows_input(struct builder *builder, const struct step *step, unsigned input) {
    struct layout layout = with_axis_last(&step->inputs[input].layout, step_axis(step));
    return dense_form(builder, step_input(step, input), &layout, layout.dtype);
}

struct array rows_output(struct builder *builder, const struct step *step, unsigned output,
                         vkm_dtype dtype) {
    if (!step->outputs[output].given)
        return NO_ARRAY;
    struct layout layout = with_axis_last(&step->outputs[output].layout, step_axis(step));
    return dense_target(builder, step_output(step, output), &layout, dtype);
}

void deliver_rows(struct builder *builder, const struct step *step, unsigned output,
                  struct array rows) {
    if (!step->outputs[output].given)
        return;
    struct layout layout = with_axis_last(&step->outputs[output].layout, step_axis(step));
    deliver_target(builder, rows, step_output(step, output), &layout);
}
