#include <inttypes.h>

#include "daemon/ops/common/operation.h"
#include "daemon/ops/common/radix.h"
#include "daemon/ops/common/rows.h"
#include "daemon/ops/topk/select.h"

static bool check(const struct step *step, const struct tuning *tuning, struct layout *results,
                  struct error *error) {
    (void)tuning;
    const struct option_value *k = &step->options[OPTION_K];
    if (!check_axis(step, error))
        return false;
    if (!k->given)
        return FAIL(error, VKM_BAD_ARGUMENT, "option k is missing");
    if (k->integer < 0 || (uint64_t)k->integer > step_length(step))
        return FAIL(error, VKM_BAD_ARGUMENT,
                    "k is %" PRId64 "; it must be from 0 to the axis's length, %" PRIu64,
                    k->integer, step_length(step));
    if (!check_ordered_results(step, (uint64_t)k->integer, results, error))
        return false;
    results[OUTPUT_KEYS].varying = results[OUTPUT_INDICES].varying &= ~(1U << step_axis(step));
    return true;
}

static void plan(const struct step *step, struct builder *builder) {
    const struct operand *indices = &step->outputs[OUTPUT_INDICES];
    struct ordering ordering = step_ordering(step, !step->options[OPTION_SMALLEST].flag);
    ordering.kept = (uint64_t)step->options[OPTION_K].integer;
    struct records candidates =
        build_selection(builder, &ordering, rows_input(builder, step, 0), indices->given);
    struct records out = {.keys = rows_output(builder, step, OUTPUT_KEYS, ordering.dtype)};
    out.payload = rows_output(builder, step, OUTPUT_INDICES, indices->layout.dtype);
    build_sort(builder, &ordering, candidates, out);
    deliver_rows(builder, step, OUTPUT_KEYS, out.keys);
    deliver_rows(builder, step, OUTPUT_INDICES, out.payload);
}

const struct operation_code topk_code = {check, plan};
