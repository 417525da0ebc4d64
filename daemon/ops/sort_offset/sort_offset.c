/* sort_offset: turns each group's digit counts into its scatter offsets for a radix pass. */
#include "daemon/ops/common/dense.h"
#include "daemon/ops/common/fold.h"
#include "daemon/ops/common/operation.h"

static bool check(const struct step *step, const struct tuning *tuning, struct layout *result,
                  struct error *error) {
    (void)tuning;
    const struct layout *counts = &step->inputs[0].layout;
    if (counts->ndim != 2)
        return BAD(error, "counts has shape %s; it must be [groups, digits]",
                   layout_shape_text(counts).text);
    *result = layout_dense_like(counts, step_sum_dtype(step));
    return true;
}

static void plan(const struct step *step, struct builder *builder) {
    const struct layout *counts = &step->inputs[0].layout;
    struct fold_types types =
        fold_types_for(builder->tuning, FOLD_SUM, counts->dtype, step->outputs[0].layout.dtype);
    struct array in = dense_input(builder, step, types.loaded);
    struct array out = dense_output(builder, step, types.stored);
    build_offsets(builder, &types, (struct dims){1, counts->shape[0], counts->shape[1]}, in, out);
    build_output_copy(builder, step, out);
}

const struct operation_code sort_offset_code = {.check = check, .plan = plan};
