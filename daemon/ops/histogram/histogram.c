/* histogram: counts integers by value or by a field of their bits, in all or for each tile of x. */
#include <inttypes.h>
#include <sys/param.h>

#include "daemon/ops/common/dense.h"
#include "daemon/ops/common/keys.h"
#include "daemon/ops/common/operation.h"
#include "daemon/ops/histogram/args.h"
#include "proto/bounds.h"

static bool check_positive(const struct option_value *option, const char *name,
                           struct error *error) {
    return !option->given || option->integer > 0 ||
           BAD(error, "%s is %" PRId64 "; it must be at least 1", name, option->integer);
}

static bool check_bins(const struct step *step, uint64_t *bins, struct error *error) {
    const struct option_value *count = &step->options[OPTION_BINS],
                              *bits = &step->options[OPTION_BITS];
    if (!check_positive(count, "bins", error) || !check_bits(step, error))
        return false;
    uint32_t width = bits->bits.high - bits->bits.low;
    *bins = count->given ? (uint64_t)count->integer : UINT64_C(1) << MIN(width, 63);
    return *bins <= PROTO_MAX_ELEMENTS ||
           FAIL(error, VKM_TOO_LARGE, "%s asks for more than the limit of %" PRIu64 " counts",
                count->given ? "bins" : "bits", PROTO_MAX_ELEMENTS);
}

/* Returns the most elements that one row of the result counts. */
static uint64_t row_length(const struct step *step) {
    const struct option_value *tile = &step->options[OPTION_TILE];
    uint64_t elements = step->inputs[0].layout.elements;
    return tile->given ? MIN((uint64_t)tile->integer, elements) : elements;
}

static bool check(const struct step *step, const struct tuning *tuning, struct layout *result,
                  struct error *error) {
    (void)tuning;
    const struct layout *x = &step->inputs[0].layout;
    const struct option_value *tile = &step->options[OPTION_TILE];
    if (dtype_is_float(x->dtype))
        return BAD(error, "histogram counts integers, but x is %s", dtype_name(x->dtype));
    if (!check_positive(tile, "tile", error))
        return false;
    result->varying = tile->given && x->varying;
    if (tile->given)
        result->shape[result->ndim++] = divide_up(x->elements, (uint64_t)tile->integer);
    return check_bins(step, &result->shape[result->ndim++], error) &&
           check_integer_result(step, "counts", row_length(step), &result->dtype, error);
}

/* An atomic in device memory, where many may meet at one count, takes as long as moving this many
 * bytes. */
#define ATOMIC_COST 64

/* Returns the most tiles that a workgroup can count in shared memory, or 0 if not even one fits. */
static uint64_t rounds_on_chip(const struct step *step, uint64_t bins, uint64_t tile) {
    uint64_t rows = HISTOGRAM_COUNTERS / bins, length = row_length(step);
    if (rows >= divide_up(step->inputs[0].layout.elements, length))
        return UINT32_MAX;
    /* A workgroup may start within a row, and so meet one row more. */
    return rows ? (rows - 1) * length / tile : 0;
}

static void build_counting(struct builder *builder, const struct step *step, struct array counts) {
    const struct tuning *tuning = builder->tuning;
    const struct layout *x = &step->inputs[0].layout, *out = &step->outputs[0].layout;
    const struct option_value *bits = &step->options[OPTION_BITS];
    struct ordering all = {.dtype = x->dtype, .bits = bits->bits, .rows = 1, .length = x->elements};
    uint64_t bins = out->shape[out->ndim - 1];
    uint64_t on_chip = rounds_on_chip(step, bins, tile_size(tuning->count_tile));
    uint32_t rounds = (uint32_t)MIN(counting_rounds(tuning, x->elements), MAX(on_chip, 1));
    builder->plan.cost += on_chip ? 0 : x->elements * ATOMIC_COST;
    struct pairs in = {.keys = dense_input(builder, step, x->dtype)};
    struct dispatch *dispatch = build_on_keys(builder, histogram_modules, &all, tuning->count_tile,
                                              rounds, in, (struct pairs){0});
    dispatch->kernel.constants[ID_IN_TYPE] = x->dtype;
    dispatch->kernel.constants[ID_OUT_TYPE] = counts.dtype;
    dispatch_bind(dispatch, ARG_OUT, counts);
    dispatch->checks = true;
    struct dispatch_args *args = &dispatch->args;
    args->VALUE_COUNT = x->elements;
    args->extent = row_length(step);
    args->BIN_COUNT = bins;
    args->BIN_MASK = bits->given ? bins - 1 : all_bits(x->dtype);
}

/* Atomics need device memory, so the counts are made in scratch and then copied. */
static void plan(const struct step *step, struct builder *builder) {
    vkm_dtype dtype = row_length(step) > UINT32_MAX ? VKM_U64 : VKM_U32;
    struct array counts = build_scratch(builder, dtype, step->outputs[0].layout.elements);
    build_clear(builder, counts);
    if (step->inputs[0].layout.elements > 0)
        build_counting(builder, step, counts);
    build_output_copy(builder, step, counts);
}

static void list_kernels(const struct kernel_list *list) {
    list_kernel(list, histogram_modules, list->tuning->count_tile);
}

static void explain_fault(const struct step *step, struct error *error) {
    error_set(error, VKM_BAD_ARGUMENT, "x holds a value outside the bins, 0 to %" PRId64,
              step->options[OPTION_BINS].integer - 1);
}

const struct operation_code histogram_code = {
    .check = check, .plan = plan, .list_kernels = list_kernels, .explain_fault = explain_fault};
