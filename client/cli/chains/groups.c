#include "client/cli/chains/groups.h"

#include <inttypes.h>
#include <string.h>

#include "client/cli/job/job.h"
#include "proto/description.h"
#include "proto/dtype.h"
#include "proto/names.h"

enum { VALUES_INPUT, KEYS_INPUT };
enum { RESULTS_OUTPUT, KEYS_OUTPUT };

/* The statistics from STATISTIC_MEAN on give floats. */
enum statistic {
    STATISTIC_COUNT,
    STATISTIC_SUM,
    STATISTIC_MIN,
    STATISTIC_MAX,
    STATISTIC_MEAN,
    STATISTIC_VAR,
    STATISTIC_STD,
    STATISTIC_MEDIAN,
    STATISTIC_KINDS
};
static const char *const statistic_names[] = {"count", "sum", "min",    "max", "mean",
                                              "var",   "std", "median", NULL};

struct statistics {
    enum statistic list[STATISTIC_KINDS];
    size_t count;
};

/* ---- The command line ---- */

static bool parse_statistics(const struct arguments *arguments, struct statistics *statistics,
                             struct error *error) {
    const vkm_arg *op = arguments_option(arguments, OPTION_OP);
    unsigned seen = 0;
    statistics->count = 0;
    for (const char *at = op ? op->value.text : "sum";; at++) {
        size_t length = strcspn(at, ",");
        int found = names_find(statistic_names, at, length);
        if (found < 0)
            return BAD(error, "--op: '%.*s' is not one of %s", (int)length, at,
                       choices_text(statistic_names).text);
        if (seen >> found & 1)
            return BAD(error, "--op: %s is given twice", statistic_names[found]);
        seen |= 1U << found;
        statistics->list[statistics->count++] = (enum statistic)found;
        at += length;
        if (!*at)
            return true;
    }
}

static bool check_statistics(struct arguments *arguments, const struct statistics *statistics,
                             struct error *error) {
    vkm_dtype out_dtype = arguments_out_dtype(arguments);
    const vkm_arg *ddof = arguments_option(arguments, OPTION_DDOF);
    bool has_spread = false;
    for (size_t i = 0; i < statistics->count; i++) {
        enum statistic statistic = statistics->list[i];
        if (statistic >= STATISTIC_MEAN && out_dtype && !dtype_is_float(out_dtype))
            return BAD(error, "--op %s needs a float --out-dtype", statistic_names[statistic]);
        arguments->traits |= statistic == STATISTIC_SUM ? TRAIT_ADDS : 0;
        has_spread |= statistic == STATISTIC_VAR || statistic == STATISTIC_STD;
    }
    if (ddof && (!has_spread || ddof->value.i < 0))
        return BAD(error, "--ddof is a number from 0 up, for --op var or std");
    return statistics->count == 1 || arguments_write_text(arguments) ||
           BAD(error, "several statistics make a table, which only text can hold");
}

static bool check_group_by(struct arguments *arguments, struct error *error) {
    struct input *values = &arguments->inputs[VALUES_INPUT], *keys = &arguments->inputs[KEYS_INPUT];
    struct statistics statistics;
    if (!keys->path)
        return BAD(error, "group-by needs --by COLUMN or --keys FILE");
    if (keys->text.column && (input_array_name(keys) || !format_is_text(input_format(keys))))
        return BAD(error, "--by picks a column of text, which %s is not; give the keys as --keys",
                   input_name(keys));
    if (!parse_statistics(arguments, &statistics, error))
        return false;
    /* A count needs no values, so none are read unless the user has named some. */
    if (statistics.count == 1 && statistics.list[0] == STATISTIC_COUNT && !values->text.column &&
        (path_is_standard(values->path) || inputs_share_file(values, keys)))
        values->path = NULL;
    return check_statistics(arguments, &statistics, error);
}

/* ---- The first request, which finds the groups ---- */

/* The sorted rows, which are resident. */
struct groups {
    struct steps *steps;
    vkm_tensor *keys;
    vkm_tensor *values;  /* in the keys' order; NULL if there are none */
    vkm_tensor *offsets; /* where each group starts, and then the number of rows */
    const vkm_tensor *starts, *ends;
    vkm_dtype value_dtype;
};

static const vkm_tensor *offsets_from(const struct groups *groups, uint64_t first) {
    vkm_tensor slice = *groups->offsets;
    slice.shape[0]--;
    slice.offset = first * dtype_size(slice.dtype);
    return steps_tensor(groups->steps, slice);
}

static enum exit_status find_groups(struct groups *groups, const vkm_tensor *keys,
                                    const vkm_tensor *values) {
    struct steps *steps = groups->steps;
    groups->values = values ? steps_tensor(steps, vkm_intermediate()) : NULL;
    groups->keys =
        steps_add(steps, "sort", VKM_NO_DTYPE,
                  VKM_ARGS(vkm_input("x", keys), values ? vkm_input("values", values) : vkm_end(),
                           vkm_output("values", groups->values)));
    groups->offsets =
        steps_add(steps, "runs", VKM_NO_DTYPE, VKM_ARGS(vkm_input("x", groups->keys)));
    enum exit_status status = steps_describe(steps);
    vkm_tensor *const kept[] = {groups->keys, groups->offsets, groups->values};
    for (size_t i = 0; status == EXIT_DONE && i < (values ? 3 : 2); i++)
        status = steps_keep(steps, kept[i]);
    if (status == EXIT_DONE)
        status = steps_run(steps);
    groups->starts = offsets_from(groups, 0);
    groups->ends = offsets_from(groups, 1);
    return status;
}

/* ---- The second request, which describes each group ---- */

static vkm_tensor *fold(const struct groups *groups, const char *op, const vkm_tensor *x,
                        vkm_dtype out_dtype) {
    return steps_add(
        groups->steps, "reduce", out_dtype,
        VKM_ARGS(vkm_text("op", op), vkm_input("x", x), vkm_input("segments", groups->offsets)));
}

static vkm_tensor *count(const struct groups *groups) {
    return steps_map(groups->steps, "sub", groups->ends, groups->starts);
}

/* variance() subtracts each group's mean before it squares, so it is accurate far from zero. */
static vkm_tensor *variance(const struct groups *groups) {
    struct steps *steps = groups->steps;
    const vkm_arg *ddof = arguments_option(steps->arguments, OPTION_DDOF);
    const vkm_tensor *rows = steps_add(steps, "arange", VKM_NO_DTYPE,
                                       VKM_ARGS(vkm_uint("length", groups->keys->shape[0])));
    const vkm_tensor *group_of_row = steps_add(
        steps, "searchsorted", VKM_NO_DTYPE,
        VKM_ARGS(vkm_input("x", groups->ends), vkm_input("queries", rows), vkm_bool("right", 1)));
    const vkm_tensor *means = fold(groups, "mean", groups->values, VKM_F64);
    const vkm_tensor *deviations = steps_map(
        steps, "sub", groups->values, steps_gather(steps, means, group_of_row, VKM_NO_DTYPE));
    const vkm_tensor *squares =
        fold(groups, "sum", steps_map(steps, "mul", deviations, deviations), VKM_NO_DTYPE);
    const vkm_tensor *divisors = count(groups);
    if (ddof) {
        divisors = steps_map_scalar(steps, "sub", divisors, vkm_int("scalar", ddof->value.i));
        divisors = steps_map_scalar(steps, "max", divisors, vkm_int("scalar", 0));
    }
    return steps_map(steps, "div", squares, divisors);
}

static const vkm_tensor *minus_one(struct steps *steps, const vkm_tensor *positions) {
    return steps_map_scalar(steps, "sub", positions, vkm_int("scalar", 1));
}

/* middle() gives the element at each of `twice` / 2, rounded down. */
static const vkm_tensor *middle(struct steps *steps, const vkm_tensor *sorted,
                                const vkm_tensor *twice) {
    const vkm_tensor *middles = steps_map_scalar(steps, "shr", twice, vkm_int("scalar", 1));
    return steps_gather(steps, sorted, middles, VKM_F64);
}

static const vkm_tensor *half(struct steps *steps, const vkm_tensor *x) {
    return steps_map_scalar(steps, "mul", x, vkm_float("scalar", 0.5));
}

/* midpoint() halves the sum, since half of a denormal is rounded. It adds the halves only where the
 * sum overflows. */
static vkm_tensor *midpoint(struct steps *steps, const vkm_tensor *a, const vkm_tensor *b) {
    const vkm_tensor *sum = steps_map(steps, "add", a, b);
    const vkm_tensor *is_finite = steps_map(steps, "isfinite", sum, NULL);
    const vkm_tensor *halved = half(steps, sum), *half_a = half(steps, a);
    const vkm_tensor *halves = steps_map(steps, "add", half_a, half(steps, b));
    return steps_where(steps, is_finite, halved, halves);
}

static vkm_tensor *median(const struct groups *groups) {
    struct steps *steps = groups->steps;
    const vkm_tensor *sorted =
        steps_add(steps, "sort", VKM_NO_DTYPE,
                  VKM_ARGS(vkm_input("x", groups->values), vkm_input("segments", groups->offsets)));
    const vkm_tensor *twice = steps_map(steps, "add", groups->starts, groups->ends);
    const vkm_tensor *lower = middle(steps, sorted, minus_one(steps, twice));
    vkm_tensor *medians = midpoint(steps, lower, middle(steps, sorted, twice));
    if (!dtype_is_float(groups->value_dtype))
        return medians;
    /* A NaN sorts last in its group. */
    return steps_spread_nan(
        steps, steps_gather(steps, sorted, minus_one(steps, groups->ends), VKM_F64), medians);
}

static vkm_tensor *convert(struct steps *steps, vkm_tensor *x, vkm_dtype from, vkm_dtype to) {
    return to && to != from ? steps_copy(steps, x, to) : x;
}

static vkm_tensor *describe_groups(struct job *job, const struct groups *groups,
                                   enum statistic statistic) {
    struct steps *steps = groups->steps;
    vkm_dtype dtype = arguments_out_dtype(job->arguments);
    if (statistic == STATISTIC_COUNT)
        return convert(steps, count(groups), VKM_I64, dtype);
    if (statistic == STATISTIC_SUM)
        return job_add_main(
            job, "reduce",
            VKM_ARGS(vkm_input("x", groups->values), vkm_input("segments", groups->offsets)));
    if (statistic <= STATISTIC_MEAN)
        return fold(groups, statistic_names[statistic], groups->values, dtype);
    vkm_tensor *result = statistic == STATISTIC_MEDIAN ? median(groups) : variance(groups);
    if (statistic == STATISTIC_STD)
        result = steps_map(steps, "sqrt", result, NULL);
    if (!dtype && dtype_is_float(groups->value_dtype))
        dtype = groups->value_dtype;
    return convert(steps, result, VKM_F64, dtype);
}

static void add_keys(struct job *job, const struct groups *groups, size_t output,
                     const struct array *keys) {
    results_add(&job->results, output,
                steps_gather(groups->steps, groups->keys, groups->starts, VKM_NO_DTYPE),
                keys->words);
}

/* Text has the keys as its first column, and other outputs hold a statistic alone. */
static void add_results(struct job *job, const struct groups *groups, const struct array *keys,
                        const struct statistics *statistics) {
    if (!statistics->count || arguments_write_text(job->arguments))
        add_keys(job, groups, RESULTS_OUTPUT, keys);
    if (job->arguments->outputs[KEYS_OUTPUT].name)
        add_keys(job, groups, KEYS_OUTPUT, keys);
    for (size_t i = 0; i < statistics->count; i++)
        results_add(&job->results, RESULTS_OUTPUT,
                    describe_groups(job, groups, statistics->list[i]), NULL);
}

static bool check_vector(const struct job *job, size_t input) {
    const struct layout *layout = &job->inputs[input].layout;
    const struct input *given = &job->arguments->inputs[input];
    bool is_list =
        layout->ndim < 2 || (layout->ndim == 2 && (layout->shape[0] == 1 || layout->shape[1] == 1));
    if (is_list || !given->path)
        return true;
    return FAIL_REPORTING("%s has shape %s, and group-by needs a vector%s", input_name(given),
                          layout_shape_text(layout).text,
                          !job->inputs[input].from_text ? ""
                          : input == KEYS_INPUT         ? "; pick a column with --by"
                                                        : "; pick a column with --column");
}

static const vkm_tensor *flat_input(struct job *job, size_t input) {
    return steps_flatten(&job->steps, &job->tensors[input], &job->inputs[input].layout);
}

static enum exit_status plan_group_by(struct job *job) {
    const struct input *given = job->arguments->inputs;
    const struct array *keys = &job->inputs[KEYS_INPUT], *values = &job->inputs[VALUES_INPUT];
    bool has_values = given[VALUES_INPUT].path;
    if (!check_vector(job, VALUES_INPUT) || !check_vector(job, KEYS_INPUT))
        return EXIT_FAILED;
    if (has_values && keys->layout.elements != values->layout.elements)
        return EXIT_REPORTING("%s has %" PRIu64 " keys, and %s has %" PRIu64 " values%s",
                              input_name(&given[KEYS_INPUT]), keys->layout.elements,
                              input_name(&given[VALUES_INPUT]), values->layout.elements,
                              keys->words && keys->layout.elements == values->layout.elements + 1
                                  ? "; if the first key is a header, give --keys-header"
                                  : "");
    struct statistics statistics;
    struct groups groups = {.steps = &job->steps, .value_dtype = values->layout.dtype};
    parse_statistics(job->arguments, &statistics, UNREAD_ERROR);
    enum exit_status status = find_groups(&groups, flat_input(job, KEYS_INPUT),
                                          has_values ? flat_input(job, VALUES_INPUT) : NULL);
    if (status == EXIT_DONE)
        add_results(job, &groups, keys, &statistics);
    return status;
}

static enum exit_status plan_unique(struct job *job) {
    const struct statistics statistics = {
        .list = {STATISTIC_COUNT},
        .count = arguments_option(job->arguments, OPTION_COUNTS) != NULL};
    struct groups groups = {.steps = &job->steps};
    enum exit_status status = find_groups(&groups, flat_input(job, 0), NULL);
    if (status == EXIT_DONE)
        add_results(job, &groups, &job->inputs[0], &statistics);
    return status;
}

/* clang-format off */
const struct chain_command group_by_command = {
    .description = {
        .name = "group_by",
        .help = "the sorted keys, each beside statistics of its values",
        .inputs = {
            INPUT("values", "the numbers; a count needs none", .label = "VALUES"),
            NAMED_INPUT("keys", "a key for each value, if they are in another file",
                        .role = ROLE_KEYS),
        },
        .outputs = {
            OUTPUT("results", "the statistics"),
            OUTPUT("keys", "the sorted keys alone", .optional = true),
        },
        .options = {
            CHOICE(OPTION_OP, "op", statistic_names, "the statistics (default: sum)",
                   .form = "NAME,NAME..."),
            INTEGER(OPTION_DDOF, "ddof", "var and std divide by the count less N (default: 0)"),
            OUT_DTYPE,
        },
        .examples = LIST("vkmill group-by --by item --column price --op mean sales.csv",
                         "vkmill group-by --by item --op count sales.csv",
                         "vkmill group-by --by item --column price --op min,median,max sales.csv",
                         "vkmill group-by --keys shops.npy cents.npy -o @sums --keys-out @shops"),
    },
    .check = check_group_by,
    .plan = plan_group_by,
};

const struct chain_command unique_command = {
    .description = {
        .name = "unique",
        .help = "the distinct numbers or words, in order",
        .inputs = {INPUT("x", "numbers, or one column of words", .role = ROLE_KEYS)},
        .outputs = {
            OUTPUT("results", "the distinct keys, or their counts"),
            OUTPUT("keys", "the distinct keys alone, without their counts", .optional = true),
        },
        .options = {FLAG(OPTION_COUNTS, "counts", "write how often each occurs")},
        .examples = LIST("vkmill unique --counts --column item sales.csv",
                         "echo 7 7 2 7 | vkmill unique"),
    },
    .plan = plan_unique,
};
/* clang-format on */
