/* compact: keeps the elements of x whose mask is not zero, in order. */
#include "daemon/ops/common/dense.h"
#include "daemon/ops/common/operation.h"
#include "daemon/ops/compact/marks.h"

enum { X, MASK };

static bool check(const struct step *step, const struct tuning *tuning, struct layout *result,
                  struct error *error) {
    (void)tuning;
    const struct layout *x = &step->inputs[X].layout;
    *result = (struct layout){.ndim = 1, .shape = {x->elements}, .varying = 1};
    result->dtype = step_out_dtype(step, x->dtype);
    return check_same_shape(step, MASK, error);
}

static void plan(const struct step *step, struct builder *builder) {
    struct array in = separate_input(builder, step, step->outputs[0].layout.dtype);
    struct marks marks = build_marks(builder, step, MASK, MARK_NOT_ZERO);
    build_picks(builder, step, &marks, in);
}

static void list_kernels(const struct kernel_list *list) {
    list_kernel(list, mark_modules, list->tuning->pick_tile);
    list_kernel(list, pick_modules, list->tuning->pick_tile);
}

static bool fuses(const struct step *step) {
    (void)step;
    return true;
}

const struct operation_code compact_code = {.check = check,
                                            .plan = plan,
                                            .fuses = fuses,
                                            .list_kernels = list_kernels,
                                            .build_order = BUILD_EARLY};
