#include "client/cli/chains/quantile.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "client/cli/files/number.h"
#include "client/cli/job/job.h"
#include "proto/description.h"
#include "proto/dtype.h"

/* parse_next() parses the fraction at *list, and moves past it and its comma, or to NULL. */
static bool parse_next(const char **list, double *fraction, struct error *error) {
    size_t length = strcspn(*list, ",");
    const struct short_text text = short_text("%.*s", (int)length, *list);
    *list = (*list)[length] ? *list + length + 1 : NULL;
    return (!number_parse(text.text, VKM_F64, fraction) && *fraction >= 0 && *fraction <= 1) ||
           BAD(error, "-q: '%s' is not a number from 0 to 1", text.text);
}

static const char *fractions(const struct arguments *arguments) {
    return arguments_option(arguments, OPTION_Q)->value.text;
}

static bool check(struct arguments *arguments, struct error *error) {
    vkm_dtype out_dtype = arguments_out_dtype(arguments);
    double fraction = 0;
    for (const char *list = fractions(arguments); list;) {
        if (!parse_next(&list, &fraction, error))
            return false;
    }
    return !out_dtype || dtype_is_float(out_dtype) || BAD(error, "--out-dtype must be a float");
}

/* Each quantile starts from the nearer of two neighbours in the sorted order, and goes a part of
 * the way to the other. These three vectors have an element for each quantile. */
struct places {
    uint64_t count;
    int64_t *nearer, *further;
    double *parts;
};

/* find_places() places the quantiles among `length` sorted numbers, in memory that the job owns. */
static bool find_places(struct job *job, uint64_t length, struct places *places) {
    const char *list = fractions(job->arguments);
    uint64_t count = 1;
    for (const char *at = list; *at; at++)
        count += *at == ',';
    int64_t *memory = job_allocate(job, 3 * count, sizeof *memory);
    if (!memory)
        return false;
    *places = (struct places){count, memory, memory + count, (double *)(memory + 2 * count)};
    for (uint64_t i = 0; list; i++) {
        double fraction = 0;
        parse_next(&list, &fraction, UNREAD_ERROR);
        double position = (double)(length - 1) * fraction, part = position - floor(position);
        int64_t lower = (int64_t)position, upper = lower + ((uint64_t)lower + 1 < length);
        places->nearer[i] = part < 0.5 ? lower : upper;
        places->further[i] = part < 0.5 ? upper : lower;
        places->parts[i] = part < 0.5 ? part : 1 - part;
    }
    return true;
}

/* axis_first() views a step's dense output, which has the layout's shape, with `axis` first. */
static vkm_tensor axis_first(const vkm_tensor *source, const struct layout *layout, uint32_t axis) {
    const struct layout dense = layout_dense_like(layout, layout->dtype);
    vkm_tensor view = vkm_view(source, dense.ndim, dense.shape);
    view.flags |= VKM_TENSOR_STRIDED;
    for (uint32_t to = 0; to < dense.ndim; to++) {
        uint32_t from = to == 0 ? axis : to - (to <= axis);
        view.shape[to] = dense.shape[from];
        view.strides[to] = dense.strides[from];
    }
    return view;
}

/* pick() gives the sorted numbers at some places on their first axis, as f64. */
static const vkm_tensor *pick(struct steps *steps, const vkm_tensor *sorted, const int64_t *places,
                              uint64_t count) {
    return steps_gather(steps, sorted, steps_tensor(steps, vkm_vector(VKM_I64, places, count)),
                        VKM_F64);
}

/* weigh() gives a * (1 - part) + b * part, in which an infinite b counts only if it has a part. */
static const vkm_tensor *weigh(struct steps *steps, const vkm_tensor *a, const vkm_tensor *b,
                               const vkm_tensor *part) {
    const vkm_tensor *less_one = steps_map_scalar(steps, "sub", part, vkm_int("scalar", 1));
    const vkm_tensor *of_b = steps_map(steps, "mul", b, part);
    const vkm_tensor *sum = steps_map(steps, "sub", of_b, steps_map(steps, "mul", a, less_one));
    return steps_where(steps, part, sum, a);
}

/* interpolate() has NumPy's formula, which fails where the gap between neighbours is not finite. */
static const vkm_tensor *interpolate(struct steps *steps, const vkm_tensor *sorted,
                                     const struct places *places, bool is_float) {
    static const int64_t last = -1;
    vkm_tensor *parts = steps_tensor(steps, vkm_vector(VKM_F64, places->parts, places->count));
    for (; parts->ndim < sorted->ndim; parts->ndim++)
        parts->shape[parts->ndim] = 1;
    const vkm_tensor *nearer = pick(steps, sorted, places->nearer, places->count);
    const vkm_tensor *further = pick(steps, sorted, places->further, places->count);
    const vkm_tensor *gaps = steps_map(steps, "sub", further, nearer);
    const vkm_tensor *result =
        steps_map(steps, "add", nearer, steps_map(steps, "mul", gaps, parts));
    if (!is_float)
        return result;
    const vkm_tensor *weighed = weigh(steps, nearer, further, parts);
    result = steps_where(steps, steps_map(steps, "isfinite", gaps, NULL), result, weighed);
    return steps_spread_nan(steps, pick(steps, sorted, &last, 1), result);
}

static enum exit_status plan(struct job *job) {
    struct steps *steps = &job->steps;
    const vkm_arg *given_axis = arguments_option(job->arguments, OPTION_AXIS);
    const char *name = input_name(&job->arguments->inputs[0]);
    const vkm_tensor *x = &job->tensors[0];
    struct layout layout = job->inputs[0].layout;
    if (!given_axis || !layout.ndim) {
        x = steps_flatten(steps, x, &layout);
        layout = (struct layout){.dtype = layout.dtype, .ndim = 1, .shape = {layout.elements}};
    }
    int64_t axis = given_axis ? given_axis->value.i : 0, ndim = layout.ndim;
    if (axis < -ndim || axis >= ndim)
        return EXIT_REPORTING("%s has shape %s, which has no axis %" PRId64, name,
                              layout_shape_text(&layout).text, axis);
    axis += axis < 0 ? ndim : 0;
    if (!layout.shape[axis])
        return EXIT_REPORTING("%s has no numbers to take a quantile of", name);
    struct places places;
    if (!find_places(job, layout.shape[axis], &places))
        return EXIT_FAILED;

    const vkm_tensor *keys =
        steps_add(steps, "sort", VKM_NO_DTYPE, VKM_ARGS(vkm_input("x", x), vkm_int("axis", axis)));
    const vkm_tensor *sorted = steps_tensor(steps, axis_first(keys, &layout, (uint32_t)axis));
    bool is_float = dtype_is_float(layout.dtype);
    const vkm_tensor *result = interpolate(steps, sorted, &places, is_float);
    /* As in NumPy, one quantile alone gets no axis of its own. */
    if (places.count == 1)
        result = steps_tensor(steps, vkm_view(result, sorted->ndim - 1, sorted->shape + 1));
    vkm_dtype dtype = arguments_out_dtype(job->arguments);
    results_add(&job->results, 0,
                steps_copy(steps, result, !dtype && is_float ? layout.dtype : dtype), NULL);
    return EXIT_DONE;
}

/* clang-format off */
const struct chain_command quantile_command = {
    .description = {
        .name = "quantile",
        .help = "the median or other quantiles, by linear interpolation",
        .inputs = {INPUT("x", "the values")},
        .outputs = {OUTPUT("out", "the quantiles")},
        .options = {
            NUMBER(OPTION_Q, "q", "fractions from 0 to 1; 0.5 is the median", .form = "Q,Q...",
                   .required = REQUIRED),
            AXIS("the axis to work along; negative counts from the end (default: all of them)"),
            OUT_DTYPE,
        },
        .examples = LIST("vkmill quantile -q 0.5,0.99 --column price sales.csv",
                         "vkmill quantile -q 0.5 --axis 0 prices.npy"),
    },
    .check = check,
    .plan = plan,
};
/* clang-format on */
