/* scan: the running sum, product, minimum or maximum along an axis or within each segment. */
#include "daemon/ops/common/dense.h"
#include "daemon/ops/common/fold.h"
#include "daemon/ops/common/operation.h"
#include "daemon/ops/common/segment_folds.h"

static bool compares(const struct fold_types *types) {
    return types->fold == FOLD_MIN || types->fold == FOLD_MAX;
}

/* Encodes the option `initial` for the kernel, or returns false if its type cannot hold it. */
static bool initial_bits(const struct step *step, const struct fold_types *types, vkm_dtype out,
                         uint64_t *bits) {
    struct number initial = step->options[OPTION_INITIAL].number;
    *bits = number_bits(initial, types->initial);
    if (dtype_is_float(types->initial))
        return true;
    if (!number_make_integer(&initial))
        return false;
    /* A sum or product wraps, so it may also start from any value of the result's type. */
    return dtype_holds(types->initial, initial) || (!compares(types) && dtype_holds(out, initial));
}

static struct fold_types types_of(const struct step *step, const struct tuning *tuning,
                                  vkm_dtype out) {
    enum fold fold = (enum fold)step->options[OPTION_OP].choice;
    return fold_types_for(tuning, fold, step->inputs[0].layout.dtype, out);
}

static bool check(const struct step *step, const struct tuning *tuning, struct layout *result,
                  struct error *error) {
    const struct layout *x = &step->inputs[0].layout;
    bool adds = step->options[OPTION_OP].choice <= FOLD_PROD;
    *result = layout_dense_like(x, adds ? step_sum_dtype(step) : step_out_dtype(step, x->dtype));
    struct fold_types types = types_of(step, tuning, result->dtype);
    if (!check_axis(step, error) ||
        (types.fold == FOLD_PROD &&
         !check_native_arithmetic(tuning, "prod", working_dtype(x->dtype, result->dtype), error)))
        return false;
    uint64_t bits = 0;
    if (!initial_bits(step, &types, result->dtype, &bits))
        return BAD(error, "initial must be a whole number that %s can hold",
                   dtype_name(types.initial));
    return true;
}

static void plan(const struct step *step, struct builder *builder) {
    const struct option_value *options = step->options;
    vkm_dtype result = step->outputs[0].layout.dtype;
    struct fold_types types = types_of(step, builder->tuning, result);
    struct segments segments = {0};
    bool reverse = options[OPTION_REVERSE].flag;
    if (step_segments(step)) {
        segments = build_marked_segments(builder, step, reverse, false);
        if (segments.length == 0 || segments.count == 0)
            return;
    }
    struct array in = step_segments(step) ? dense_input(builder, step, segment_input_dtype(&types))
                                          : tiled_input(builder, step, types.loaded);
    struct array out = dense_output(builder, step, types.stored);
    struct dims dims = dims_along(&step->inputs[0].layout, step_axis(step));
    struct dispatch *last = step_segments(step)
                                ? build_segment_scan(builder, &segments, &types, in, out)
                                : build_scan(builder, &types, dims, reverse,
                                             transposed_into(builder, in, dims, out), out);
    bool exclusive = options[OPTION_EXCLUSIVE].flag;
    last->args.flags = exclusive ? FLAG_EXCLUSIVE : 0;
    if (options[OPTION_INITIAL].given) {
        last->args.flags |= FLAG_INITIAL;
        initial_bits(step, &types, result, &last->args.INITIAL_VALUE);
    } else if (exclusive && compares(&types) && !dtype_is_float(result)) {
        last->args.flags |= FLAG_INITIAL;
        last->args.INITIAL_VALUE = identity_bits(&types, result);
    }
    build_output_copy(builder, step, out);
}

static bool fuses(const struct step *step) {
    return !step_segments(step);
}

const struct operation_code scan_code = {.check = check, .plan = plan, .fuses = fuses};
