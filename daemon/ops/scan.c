#include <math.h>

#include "daemon/ops/dense.h"
#include "daemon/ops/fold.h"
#include "daemon/ops/operation.h"
#include "proto/dtype.h"

/* The bits of a number in an integer type, if that type holds it exactly. */
static bool integer_bits(struct number number, vkm_dtype dtype, uint64_t *bits) {
    if (number.kind == NUMBER_FLOAT) {
        double value = number.f;
        if (value != trunc(value) || value < -0x1p63 || value >= 0x1p64)
            return false;
        number = value < 0 ? (struct number){NUMBER_NEGATIVE, .i = (int64_t)value}
                           : (struct number){NUMBER_UNSIGNED, .u = (uint64_t)value};
    }
    uint64_t all = UINT64_MAX >> (64 - 8 * dtype_size(dtype));
    bool is_signed = dtype_is_signed_integer(dtype);
    uint64_t highest = is_signed ? all >> 1 : all;
    *bits = number.u & all;
    return number.kind == NUMBER_NEGATIVE ? is_signed && ~number.u <= highest : number.u <= highest;
}

static bool initial_bits(const struct step *step, vkm_dtype dtype, uint64_t *bits) {
    struct number initial = step->options[OPTION_INITIAL].number;
    if (!dtype_is_float(dtype))
        return integer_bits(initial, dtype, bits);
    *bits = float_bits(number_to_double(initial), dtype);
    return true;
}

static struct fold_types types_of(const struct step *step, vkm_dtype out) {
    enum fold fold = (enum fold)step->options[OPTION_OP].choice;
    return fold_types_for(fold, step->inputs[0].layout.dtype, out);
}

static bool check(const struct step *step, const struct tuning *tuning, struct layout *result,
                  struct error *error) {
    const struct layout *x = &step->inputs[0].layout;
    *result = layout_dense_like(x, step_out_dtype(step, x->dtype));
    if (!check_axis(step, error) || !check_fold_types(tuning, x->dtype, result->dtype, error))
        return false;
    vkm_dtype carried = types_of(step, result->dtype).carried;
    uint64_t bits = 0;
    if (!initial_bits(step, carried, &bits))
        return FAIL(error, VKM_BAD_ARGUMENT, "initial must be a whole number that %s can hold",
                    dtype_name(carried));
    return true;
}

static void plan(const struct step *step, struct builder *builder) {
    const struct option_value *options = step->options;
    struct fold_types types = types_of(step, step->outputs[0].layout.dtype);
    struct array in = dense_input(builder, step, types.loaded);
    struct array out = dense_output(builder, step, types.stored);
    struct view view = view_along(&step->inputs[0].layout, step_axis(step));

    struct dispatch *last =
        build_scan(builder, &types, view, options[OPTION_REVERSE].flag, in, out);
    last->record.flags = (options[OPTION_EXCLUSIVE].flag ? JOB_EXCLUSIVE : 0) |
                         (options[OPTION_INITIAL].given ? JOB_INITIAL : 0);
    initial_bits(step, types.carried, &last->record.scalar);
    deliver_output(builder, step, out);
}

const struct operation_code scan_code = {check, plan};
