#include "daemon/ops/dense.h"
#include "daemon/ops/fold.h"
#include "daemon/ops/operation.h"

static bool check(const struct step *step, const struct tuning *tuning, struct layout *result,
                  struct error *error) {
    const struct layout *counts = &step->inputs[0].layout;
    if (counts->ndim != 2)
        return FAIL(error, VKM_BAD_ARGUMENT, "counts has shape %s; it must be [groups, digits]",
                    layout_shape_text(counts).text);
    *result = layout_dense_like(counts, step_out_dtype(step, counts->dtype));
    return check_fold_types(tuning, counts->dtype, result->dtype, error);
}

/* The offsets of a tile of groups start from the offsets of the tiles' totals, which is the same
 * problem with fewer groups. One group, or one digit, is a plain exclusive scan. */
static void build_offsets(struct builder *builder, const struct fold_types *types, uint64_t groups,
                          uint64_t digits, struct array in, struct array out) {
    struct dispatch *last = NULL;
    if (groups == 1 || digits == 1) {
        last = build_scan(builder, types, (struct view){1, groups * digits, 1}, false, in, out);
    } else {
        struct geometry geometry =
            geometry_for(builder->tuning, (struct view){1, groups, digits},
                         wider_dtype(in.dtype, out.dtype), types->accumulator, TILING_FOLD);
        struct array starts = build_partials(builder, types, &geometry, in);
        build_offsets(builder, types, geometry_tiles(&geometry), digits, starts, starts);
        last = build_tile_scans(builder, types, &geometry, in, starts, out);
    }
    last->record.flags = JOB_EXCLUSIVE;
}

static void plan(const struct step *step, struct builder *builder) {
    const struct layout *counts = &step->inputs[0].layout;
    struct fold_types types =
        fold_types_for(FOLD_SUM, counts->dtype, step->outputs[0].layout.dtype);
    struct array in = dense_input(builder, step, types.loaded);
    struct array out = dense_output(builder, step, types.stored);
    build_offsets(builder, &types, counts->shape[0], counts->shape[1], in, out);
    deliver_output(builder, step, out);
}

const struct operation_code sort_offset_code = {check, plan};
