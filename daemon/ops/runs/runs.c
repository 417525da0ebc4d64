/* runs: finds the offset at which each run of equal keys starts, with compact's kernels. */
#include "daemon/ops/common/operation.h"
#include "daemon/ops/compact/marks.h"

enum { X };

static bool check(const struct step *step, const struct tuning *tuning, struct layout *result,
                  struct error *error) {
    (void)tuning;
    const struct layout *x = &step->inputs[X].layout;
    *result = (struct layout){.ndim = 1, .shape = {x->elements + 1}, .varying = 1};
    return check_vector(step, X, error) &&
           check_integer_result(step, "offsets", x->elements, &result->dtype, error);
}

static void plan(const struct step *step, struct builder *builder) {
    struct marks marks = build_marks(builder, step, X, MARK_RUNS);
    build_picks(builder, step, &marks, NO_ARRAY);
}

const struct operation_code runs_code = {.check = check, .plan = plan};
