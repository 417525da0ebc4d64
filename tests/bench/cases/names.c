#include "tests/bench/cases/names.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* This keeps every size in bytes, and every sum of the check, within 64 bits. */
#define MAX_COUNT (UINT64_C(1) << 35)

const char *const key_kind_names[] = {KEY_KIND_NAMES, NULL};
static const char *const pattern_names[] = {PATTERN_NAMES, NULL};

/* Steps over `word` if it comes next. */
static bool skip(const char **at, const char *word) {
    if (strncmp(*at, word, strlen(word)) != 0)
        return false;
    *at += strlen(word);
    return true;
}

/* Reads a decimal number or a power of two, such as 2^28. */
static bool parse_number(const char **at, uint64_t *number) {
    bool power = skip(at, "2^");
    if (!isdigit((unsigned char)**at))
        return false;
    char *end;
    *number = strtoull(*at, &end, 10);
    *at = end;
    if (power)
        *number = *number < 64 ? UINT64_C(1) << *number : UINT64_MAX;
    return *number <= MAX_COUNT;
}

/* Steps over `name` if it comes next, and a colon or the end follows it. */
static bool skip_name(const char **at, const char *name) {
    const char *rest = *at;
    if (!skip(&rest, name) || (*rest != ':' && *rest != '\0'))
        return false;
    *at = rest;
    return true;
}

/* Returns the index of the name that comes next, or -1. */
static int parse_name(const char **at, const char *const *names) {
    for (int i = 0; names[i]; i++)
        if (skip_name(at, names[i]))
            return i;
    return -1;
}

static bool parse_shape(const char **at, struct bench_case *c) {
    uint64_t count = 1;
    do {
        uint64_t length;
        if (c->shape.ndim == VKM_MAX_DIMS || !parse_number(at, &length) || length == 0 ||
            length > MAX_COUNT / count)
            return false;
        count *= length;
        c->shape.dims[c->shape.ndim++] = length;
    } while (skip(at, "x"));
    return true;
}

static bool takes_axis(const struct bench_case *c) {
    return c->work != WORK_COPY && c->work != WORK_SORT_OFFSET && c->work != WORK_HISTOGRAM &&
           !case_is_selection(c);
}

static bool takes_segments(const struct bench_case *c) {
    return takes_axis(c) && c->work != WORK_MAX && c->work != WORK_TOPK;
}

static bool takes_table(const struct bench_case *c) {
    return c->work == WORK_GATHER || c->work == WORK_SEARCHSORTED;
}

static int default_axis(const struct bench_case *c) {
    if (takes_axis(c) && !case_reduces(c))
        return (int)c->shape.ndim - 1;
    return c->work == WORK_SORT_OFFSET ? 0 : ALL_AXES;
}

static bool parse_segments(const char **at, struct bench_case *c, struct error *error) {
    int kind = parse_name(at, pattern_names);
    c->pattern = (struct pattern){kind < 0 ? PATTERN_EVEN : (enum pattern_kind)kind, 0};
    if (kind < 0 && (!parse_number(at, &c->pattern.length) || c->pattern.length == 0))
        return FAIL(error, VKM_BAD_ARGUMENT,
                    "the segments must be a length above 0, huge or power-law");
    c->segment_dtype = skip(at, ":i64") ? VKM_I64 : VKM_U32;
    return true;
}

static bool parse_up_to(const char **at, uint64_t most, const char *name, uint64_t *number,
                        struct error *error) {
    return (parse_number(at, number) && *number > 0 && *number <= most) ||
           FAIL(error, VKM_BAD_ARGUMENT, "%s must be from 1 to %" PRIu64, name, most);
}

static bool refuse_option(const struct bench_case *c, struct error *error) {
    return FAIL(error, VKM_BAD_ARGUMENT, "only %s%s%s%s%s%s%s%s:offset=BYTES may follow the shape",
                takes_axis(c) ? ":axis=N, " : "", c->work == WORK_TOPK ? ":k=N, " : "",
                takes_segments(c) ? ":segments=PATTERN, " : "",
                c->work == WORK_COMPACT ? ":keep=PERCENT, " : "",
                c->work == WORK_RUNS ? ":run=N, " : "", takes_table(c) ? ":table=N, " : "",
                case_takes_keys(c) ? ":keys=KIND, " : "", case_reduces(c) ? ":traffic=all, " : "");
}

static bool parse_option(const char **at, struct bench_case *c, struct error *error) {
    if (takes_axis(c) && skip(at, ":axis=")) {
        uint64_t axis;
        if (!parse_number(at, &axis) || axis >= c->shape.ndim)
            return FAIL(error, VKM_BAD_ARGUMENT, "the axis must be from 0 to %u",
                        c->shape.ndim - 1);
        c->axis = (int)axis;
        return true;
    }
    if (case_takes_keys(c) && skip(at, ":keys=")) {
        int kind = parse_name(at, key_kind_names);
        if (kind < 0)
            return FAIL(
                error, VKM_BAD_ARGUMENT,
                "the keys must be uniform, equal, few, low-entropy, zipf, sorted or normal");
        c->keys = (enum key_kind)kind;
        return true;
    }
    if (skip(at, ":offset="))
        return (parse_number(at, &c->offset) && c->offset % type_size(c->dtype) == 0) ||
               FAIL(error, VKM_BAD_ARGUMENT, "the offset must be a multiple of %u bytes",
                    type_size(c->dtype));
    if (c->work == WORK_TOPK && skip(at, ":k="))
        return parse_number(at, &c->k) || FAIL(error, VKM_BAD_ARGUMENT, "k must be a number");
    if (case_reduces(c) && skip(at, ":traffic=all"))
        return c->all_traffic = true;
    if (takes_segments(c) && skip(at, ":segments="))
        return parse_segments(at, c, error);
    if (c->work == WORK_COMPACT && skip(at, ":keep="))
        return parse_up_to(at, 100, "keep", &c->keep, error);
    if (c->work == WORK_RUNS && skip(at, ":run="))
        return parse_up_to(at, INT32_MAX, "run", &c->run, error);
    if (takes_table(c) && skip(at, ":table="))
        return parse_up_to(at, INT32_MAX, "table", &c->table, error);
    return refuse_option(c, error);
}

static bool suits_selection(const struct bench_case *c, struct error *error) {
    vkm_dtype only = c->work == WORK_ADD || c->work == WORK_LT ? VKM_F32 : VKM_U32;
    if (c->work != WORK_COMPACT && c->work != WORK_GATHER && c->dtype != only)
        return FAIL(error, VKM_BAD_ARGUMENT, "%s is timed on %s only", workload_name(c->work),
                    vkm_dtype_name(only));
    if (c->work == WORK_COMPACT && c->keep == 0)
        return FAIL(error, VKM_BAD_ARGUMENT, "compact needs :keep=PERCENT");
    return c->work != WORK_RUNS || c->run || FAIL(error, VKM_BAD_ARGUMENT, "runs needs :run=N");
}

static bool suits_workload(const struct bench_case *c, struct error *error) {
    if (c->work == WORK_SOFTMAX && !is_float(c->dtype))
        return FAIL(error, VKM_BAD_ARGUMENT, "softmax is timed on float types only");
    if (c->work == WORK_HISTOGRAM && is_signed(c->dtype))
        return FAIL(error, VKM_BAD_ARGUMENT, "histogram is timed on unsigned types only");
    if (c->work == WORK_SORT_OFFSET && c->shape.ndim != 2)
        return FAIL(error, VKM_BAD_ARGUMENT, "sort-offset needs the shape GROUPSxDIGITS");
    if (c->work == WORK_PAIRS && case_count(c) > UINT32_MAX)
        return FAIL(error, VKM_BAD_ARGUMENT, "pairs are timed below 2^32 elements only");
    if (c->work == WORK_TOPK && (c->k == 0 || c->k > case_lines(c).length))
        return FAIL(error, VKM_BAD_ARGUMENT, "topk needs :k=N, from 1 to the axis's length");
    if ((case_has_segments(c) || case_is_selection(c)) &&
        (c->shape.ndim > 1 || c->shape.dims[0] > INT32_MAX))
        return FAIL(error, VKM_BAD_ARGUMENT,
                    "segments and selection are timed on a vector below 2^31 elements only");
    return !case_is_selection(c) || suits_selection(c, error);
}

bool case_parse(const char *text, struct bench_case *c, struct error *error) {
    *c = (struct bench_case){0};
    while (c->work < WORKLOADS && !skip_name(&text, workload_name(c->work)))
        c->work++;
    if (c->work == WORKLOADS || !skip(&text, ":"))
        return FAIL(error, VKM_BAD_ARGUMENT, "it must start with an operation and a colon");
    for (size_t i = 0; i < TYPES && !c->dtype; i++)
        if (skip_name(&text, vkm_dtype_name(all_types[i])))
            c->dtype = all_types[i];
    if (c->dtype == VKM_NO_DTYPE || !skip(&text, ":"))
        return FAIL(error, VKM_BAD_ARGUMENT,
                    "a type such as u8, i32 or bf16 must come second, before a colon");
    if (!parse_shape(&text, c))
        return FAIL(error, VKM_BAD_ARGUMENT,
                    "the shape must be like 2^20x3, with 1 to 2^35 elements on up to %d axes",
                    VKM_MAX_DIMS);
    c->axis = default_axis(c);
    while (*text)
        if (!parse_option(&text, c, error))
            return false;
    return suits_workload(c, error);
}

static int print_length(char *to, const char *before, uint64_t length) {
    if (length >= 1 << 20 && (length & (length - 1)) == 0)
        return sprintf(to, "%s2^%d", before, __builtin_ctzll(length));
    return sprintf(to, "%s%" PRIu64, before, length);
}

void pattern_name(struct pattern pattern, char name[PATTERN_NAME_SIZE]) {
    if (pattern.kind == PATTERN_EVEN)
        sprintf(name, "%" PRIu64, pattern.length);
    else
        sprintf(name, "%s", pattern_names[pattern.kind]);
}

void case_name(const struct bench_case *c, char name[CASE_NAME_SIZE]) {
    char *at = name + sprintf(name, "%s:%s", workload_name(c->work), vkm_dtype_name(c->dtype));
    for (uint32_t i = 0; i < c->shape.ndim; i++)
        at += print_length(at, i ? "x" : ":", c->shape.dims[i]);
    if (c->shape.ndim > 1 && c->axis != ALL_AXES && c->work != WORK_SORT_OFFSET)
        at += sprintf(at, ":axis=%d", c->axis);
    if (c->k)
        at += sprintf(at, ":k=%" PRIu64, c->k);
    if (case_has_segments(c)) {
        char pattern[PATTERN_NAME_SIZE];
        pattern_name(c->pattern, pattern);
        at += sprintf(at, ":segments=%s%s", pattern, c->segment_dtype == VKM_I64 ? ":i64" : "");
    }
    if (c->keep)
        at += print_length(at, ":keep=", c->keep);
    if (c->run)
        at += print_length(at, ":run=", c->run);
    if (c->table)
        at += print_length(at, ":table=", c->table);
    if (c->keys != KEYS_UNIFORM)
        at += sprintf(at, ":keys=%s", key_kind_names[c->keys]);
    if (c->offset)
        at += sprintf(at, ":offset=%" PRIu64, c->offset);
    if (c->all_traffic)
        sprintf(at, ":traffic=all");
}
