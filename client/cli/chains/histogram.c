#include "client/cli/chains/histogram.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "client/cli/files/number.h"
#include "client/cli/job/job.h"
#include "proto/description.h"
#include "proto/dtype.h"

enum { COUNTS_OUTPUT, EDGES_OUTPUT };

/* The span that the bins divide, and the float type in which NumPy would divide it. */
struct range {
    double low, high;
    vkm_dtype dtype;
};

/* ---- The command line ---- */

static bool parse_range(const char *text, struct range *range, struct error *error) {
    const char *colon = strchr(text, ':');
    range->dtype = VKM_F64;
    return (colon &&
            !number_parse(short_text("%.*s", (int)(colon - text), text).text, VKM_F64,
                          &range->low) &&
            !number_parse(colon + 1, VKM_F64, &range->high) && isfinite(range->low) &&
            isfinite(range->high) && range->low <= range->high) ||
           BAD(error, "--range: '%s' is not LO:HI, with finite numbers and LO at most HI", text);
}

static bool wants_edges(const struct arguments *arguments) {
    return arguments_option(arguments, OPTION_EDGES) || arguments->outputs[EDGES_OUTPUT].name;
}

static bool is_for_digits(const struct arguments *arguments) {
    return arguments_option(arguments, OPTION_BITS) || arguments_option(arguments, OPTION_TILE);
}

static bool check(struct arguments *arguments, struct error *error) {
    const vkm_arg *range = arguments_option(arguments, OPTION_RANGE);
    if ((range || wants_edges(arguments)) && is_for_digits(arguments))
        return BAD(error, "--bits and --tile count integers, with no range and no edges");
    if (arguments_option(arguments, OPTION_EDGES) && !arguments_write_text(arguments))
        return BAD(error, "--edges makes a table, which only text can hold; give --edges-out");
    return !range || parse_range(range->value.text, &(struct range){0}, error);
}

/* ---- The edges ---- */

/* find_range() takes the least and greatest of a float `x`, which is then resident. */
static enum exit_status find_range(struct job *job, vkm_tensor *x, struct range *range) {
    struct steps *steps = &job->steps;
    vkm_tensor *low =
        steps_add(steps, "reduce", VKM_F64, VKM_ARGS(vkm_text("op", "min"), vkm_input("x", x)));
    vkm_tensor *high =
        steps_add(steps, "reduce", VKM_F64, VKM_ARGS(vkm_text("op", "max"), vkm_input("x", x)));
    enum exit_status status = steps_describe(steps);
    if (status == EXIT_DONE && !x->buffer)
        status = steps_keep(steps, x);
    *low = (vkm_tensor){.dtype = VKM_F64, .data = &range->low};
    *high = (vkm_tensor){.dtype = VKM_F64, .data = &range->high};
    range->dtype = x->dtype;
    if (status == EXIT_DONE)
        status = steps_run(steps);
    if (status != EXIT_DONE || (isfinite(range->low) && isfinite(range->high)))
        return status;
    const struct input *input = &job->arguments->inputs[0];
    bool can_skip = isnan(range->low) && job->inputs[0].from_text && input->text.can_skip;
    return EXIT_REPORTING("%s holds %s, so its range is not finite; give --range%s",
                          input_name(input), isnan(range->low) ? "NaN" : "an infinity",
                          can_skip ? " or --skip-missing" : "");
}

static double rounded(double value, vkm_dtype dtype) {
    return float_value(float_bits(value, dtype), dtype);
}

/* find_edges() rounds at each point where NumPy's linspace does, so that a value near an edge falls
 * into the same bin. It returns the edges as f64, each of which `dtype` holds exactly. */
static const double *find_edges(struct job *job, struct range range, uint64_t bins,
                                vkm_dtype dtype) {
    double *edges = job_allocate(job, bins + 1, sizeof *edges);
    if (!edges)
        return NULL;
    vkm_dtype working = range.dtype;
    if (range.low == range.high) {
        range.low = rounded(range.low - 0.5, working);
        range.high = rounded(range.high + 0.5, working);
    }
    double span = rounded(range.high - range.low, working);
    double step = rounded(span / rounded((double)bins, working), working);
    for (uint64_t i = 0; i <= bins; i++) {
        double offset = rounded(rounded((double)i, working) * step, working);
        edges[i] = rounded(i < bins ? rounded(offset + range.low, working) : range.high, dtype);
        if (!isfinite(edges[i]) || (i && edges[i] <= edges[i - 1])) {
            report("%s cannot divide the range from %g to %g into %" PRIu64 " bins",
                   dtype_name(dtype), range.low, range.high, bins);
            return NULL;
        }
    }
    return edges;
}

/* slice() copies `length` elements of a step's output, from the one at `first`. */
static vkm_tensor *slice(struct steps *steps, const vkm_tensor *source, vkm_dtype dtype,
                         uint64_t first, uint64_t length) {
    vkm_tensor view = vkm_view(source, 1, &length);
    view.offset = first * dtype_size(dtype);
    return steps_copy(steps, steps_tensor(steps, view), VKM_NO_DTYPE);
}

/* `edges` is the output of a step, and has the type `dtype`. */
static void add_results(struct job *job, const vkm_tensor *edges, vkm_dtype dtype, uint64_t bins,
                        vkm_tensor *counts) {
    struct steps *steps = &job->steps;
    if (arguments_option(job->arguments, OPTION_EDGES)) {
        results_add(&job->results, COUNTS_OUTPUT, slice(steps, edges, dtype, 0, bins), NULL);
        results_add(&job->results, COUNTS_OUTPUT, slice(steps, edges, dtype, 1, bins), NULL);
    }
    results_add(&job->results, COUNTS_OUTPUT, counts, NULL);
    if (job->arguments->outputs[EDGES_OUTPUT].name)
        results_add(&job->results, EDGES_OUTPUT, slice(steps, edges, dtype, 0, bins + 1), NULL);
}

/* ---- The counts ---- */

static vkm_tensor *count(struct steps *steps, const vkm_tensor *x, uint64_t bins) {
    return steps_add(steps, "histogram", arguments_out_dtype(steps->arguments),
                     VKM_ARGS(vkm_input("x", x), vkm_uint("bins", bins)));
}

/* A value's place is the number of lower edges that it reaches. Place 0 takes what is outside the
 * range, and NaN. */
static vkm_tensor *count_between(struct steps *steps, const vkm_tensor *x, const vkm_tensor *edges,
                                 double high, uint64_t bins) {
    const vkm_tensor *lower_edges = steps_tensor(steps, vkm_view(edges, 1, &bins));
    const vkm_tensor *reached = steps_add(
        steps, "searchsorted", VKM_NO_DTYPE,
        VKM_ARGS(vkm_input("x", lower_edges), vkm_input("queries", x), vkm_bool("right", 1)));
    const vkm_tensor *is_within = steps_map_scalar(steps, "le", x, vkm_float("scalar", high));
    const vkm_tensor *counts = count(steps, steps_map(steps, "mul", reached, is_within), bins + 1);
    vkm_dtype dtype = arguments_out_dtype(steps->arguments);
    return slice(steps, counts, dtype ? dtype : VKM_I64, 1, bins);
}

static enum exit_status plan_equal_bins(struct job *job, uint64_t bins) {
    struct steps *steps = &job->steps;
    const struct layout *layout = &job->inputs[0].layout;
    const vkm_arg *given = arguments_option(job->arguments, OPTION_RANGE);
    vkm_dtype dtype = dtype_is_float(layout->dtype) ? layout->dtype : VKM_F64;
    /* Several steps read the values, and each would send them again from this process. */
    vkm_tensor *x = &job->tensors[0];
    if (!x->buffer)
        x = steps_copy(steps, x, VKM_NO_DTYPE);
    struct range range = {0, 1, VKM_F64}; /* NumPy's, for no values */
    enum exit_status status = EXIT_DONE;
    if (given)
        parse_range(given->value.text, &range, UNREAD_ERROR);
    else if (layout->elements)
        status = find_range(job, x, &range);
    const double *numbers = status == EXIT_DONE ? find_edges(job, range, bins, dtype) : NULL;
    if (!numbers)
        return status == EXIT_DONE ? EXIT_FAILED : status;
    const vkm_tensor *edges =
        steps_copy(steps, steps_tensor(steps, vkm_vector(VKM_F64, numbers, bins + 1)), dtype);
    add_results(job, edges, dtype, bins, count_between(steps, x, edges, numbers[bins], bins));
    return EXIT_DONE;
}

static enum exit_status plan(struct job *job) {
    const struct arguments *arguments = job->arguments;
    bool has_equal_bins =
        dtype_is_float(job->inputs[0].layout.dtype) || arguments_option(arguments, OPTION_RANGE);
    if (is_for_digits(arguments) || (!has_equal_bins && !wants_edges(arguments)))
        return job_plan_operation(job);
    int64_t bins = arguments_option(arguments, OPTION_BINS)->value.i;
    if (bins < 1)
        return EXIT_REPORTING("--bins must be at least 1, not %" PRId64, bins);
    if (has_equal_bins)
        return plan_equal_bins(job, (uint64_t)bins);
    struct steps *steps = &job->steps;
    vkm_tensor *counts = count(steps, &job->tensors[0], (uint64_t)bins);
    add_results(
        job, steps_add(steps, "arange", VKM_I64, VKM_ARGS(vkm_uint("length", (uint64_t)bins + 1))),
        VKM_I64, (uint64_t)bins, counts);
    return EXIT_DONE;
}

static const char *advise(const struct job *job) {
    bool counts_values = !dtype_is_float(job->inputs[0].layout.dtype) &&
                         !is_for_digits(job->arguments) &&
                         !arguments_option(job->arguments, OPTION_RANGE);
    return counts_values ? "each integer has a bin of its own; for wider bins, give --range LO:HI, "
                           "or read text with --dtype f64"
                         : NULL;
}

/* clang-format off */
const struct chain_command histogram_command = {
    .description = {
        .name = "histogram",
        .help = "count each integer value or digit, or the numbers in equal bins",
        .inputs = {INPUT("x", "the numbers")},
        .outputs = {
            OUTPUT("out", "the counts"),
            OUTPUT("edges", "the N + 1 edges of the bins", .optional = true),
        },
        .options = {
            INTEGER(OPTION_BINS, "bins", "count the integers 0 to N - 1, or floats in N equal bins",
                    .required = REQUIRED_OR_NEXT),
            BITS(OPTION_BITS, "bits",
                 "count the digits in bits LO up to, not including, HI of unsigned values"),
            NUMBER(OPTION_RANGE, "range",
                   "divide this range, for integers too (default: least to greatest)",
                   .form = "LO:HI"),
            FLAG(OPTION_EDGES, "edges", "write each bin's two edges before its count"),
            INTEGER(OPTION_TILE, "tile", "give a row of counts for every N integers",
                    .traits = TRAIT_POSITIONS),
            OUT_DTYPE,
        },
        .examples = LIST("vkmill histogram --bins 10 --range 0:50 --edges --column price sales.csv",
                         "seq 0 9 | vkmill histogram --bins 10",
                         "vkmill histogram --bits 0:8 --tile 1024 --dtype u32 sizes.bin"),
    },
    .check = check,
    .plan = plan,
    .advise = advise,
};
/* clang-format on */
