#include "cases.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Keeps every size in bytes, and every sum of the check, within 64 bits. */
#define MAX_COUNT (UINT64_C(1) << 35)

const char *const work_names[] = {"copy", "scan", "sum", "argmax", "softmax", "sort-offset", NULL};

static bool skip(const char **at, const char *word) {
    if (strncmp(*at, word, strlen(word)) != 0)
        return false;
    *at += strlen(word);
    return true;
}

/* A decimal number or a power of two, such as 2^28. */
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

/* The index of the name that comes next, before a colon, or -1. */
static int parse_name(const char **at, const char *const *names) {
    for (int i = 0; names[i]; i++) {
        const char *rest = *at;
        if (skip(&rest, names[i]) && skip(&rest, ":")) {
            *at = rest;
            return i;
        }
    }
    return -1;
}

static bool parse_shape(const char **at, struct bench_case *c) {
    uint64_t count = 1;
    do {
        uint64_t length;
        if (c->ndim == VKM_MAX_DIMS || !parse_number(at, &length) || length == 0 ||
            length > MAX_COUNT / count)
            return false;
        count *= length;
        c->shape[c->ndim++] = length;
    } while (skip(at, "x"));
    return true;
}

static int default_axis(const struct bench_case *c) {
    if (c->work == WORK_SCAN || c->work == WORK_SOFTMAX)
        return (int)c->ndim - 1;
    return c->work == WORK_SORT_OFFSET ? 0 : ALL_AXES;
}

static bool parse_options(const char *at, struct bench_case *c, struct error *error) {
    bool takes_axis = c->work != WORK_COPY && c->work != WORK_SORT_OFFSET;
    while (*at) {
        uint64_t axis;
        if (takes_axis && skip(&at, ":axis=")) {
            if (!parse_number(&at, &axis) || axis >= c->ndim)
                return FAIL(error, VKM_BAD_ARGUMENT, "the axis must be from 0 to %u", c->ndim - 1);
            c->axis = (int)axis;
        } else if (skip(&at, ":offset=")) {
            if (!parse_number(&at, &c->offset) || c->offset % dtype_size(c->dtype) != 0)
                return FAIL(error, VKM_BAD_ARGUMENT, "the offset must be a multiple of %u bytes",
                            dtype_size(c->dtype));
        } else {
            return FAIL(error, VKM_BAD_ARGUMENT, "only %s:offset=BYTES may follow the shape",
                        takes_axis ? ":axis=N and " : "");
        }
    }
    return true;
}

bool case_parse(const char *text, struct bench_case *c, struct error *error) {
    *c = (struct bench_case){0};
    int work = parse_name(&text, work_names);
    if (work < 0)
        return FAIL(error, VKM_BAD_ARGUMENT, "it must start with an operation and a colon");
    c->work = (enum work)work;
    c->dtype = (vkm_dtype)(parse_name(&text, dtype_names) + 1);
    if (c->dtype == VKM_NO_DTYPE || c->dtype == VKM_U8)
        return FAIL(error, VKM_BAD_ARGUMENT,
                    "the type must be u32, i32, u64, i64, f16, f32 or f64, before a colon");
    if (!parse_shape(&text, c))
        return FAIL(error, VKM_BAD_ARGUMENT,
                    "the shape must be like 2^20x3, with 1 to 2^35 elements on up to %d axes",
                    VKM_MAX_DIMS);
    if (c->work == WORK_SOFTMAX && !dtype_is_float(c->dtype))
        return FAIL(error, VKM_BAD_ARGUMENT, "softmax is timed on float types only");
    if (c->work == WORK_SORT_OFFSET && c->ndim != 2)
        return FAIL(error, VKM_BAD_ARGUMENT, "sort-offset needs the shape GROUPSxDIGITS");
    c->axis = default_axis(c);
    return parse_options(text, c, error);
}

void case_name(const struct bench_case *c, char name[CASE_NAME_SIZE]) {
    char *at = name + sprintf(name, "%s:%s", work_names[c->work], dtype_name(c->dtype));
    for (uint32_t i = 0; i < c->ndim; i++) {
        uint64_t length = c->shape[i];
        *at++ = i ? 'x' : ':';
        if (length >= 1 << 20 && (length & (length - 1)) == 0)
            at += sprintf(at, "2^%d", __builtin_ctzll(length));
        else
            at += sprintf(at, "%" PRIu64, length);
    }
    if (c->ndim > 1 && c->axis != ALL_AXES && c->work != WORK_SORT_OFFSET)
        at += sprintf(at, ":axis=%d", c->axis);
    if (c->offset)
        sprintf(at, ":offset=%" PRIu64, c->offset);
}

bool case_reduces(const struct bench_case *c) {
    return c->work == WORK_SUM || c->work == WORK_ARGMAX;
}

static uint64_t count_from(const struct bench_case *c, uint32_t axis) {
    uint64_t count = 1;
    for (uint32_t i = axis; i < c->ndim; i++)
        count *= c->shape[i];
    return count;
}

uint64_t case_count(const struct bench_case *c) {
    return count_from(c, 0);
}

uint64_t case_length(const struct bench_case *c) {
    return c->axis == ALL_AXES ? case_count(c) : c->shape[c->axis];
}

uint64_t case_stride(const struct bench_case *c) {
    return c->axis == ALL_AXES ? 1 : count_from(c, (uint32_t)c->axis + 1);
}

vkm_dtype case_out_dtype(const struct bench_case *c) {
    return c->work == WORK_ARGMAX ? VKM_I64 : c->dtype;
}

uint64_t case_out_count(const struct bench_case *c) {
    return case_count(c) / (case_reduces(c) ? case_length(c) : 1);
}

uint64_t case_out_offset(const struct bench_case *c) {
    uint64_t size = dtype_size(case_out_dtype(c));
    return (c->offset + size - 1) / size * size;
}

uint64_t case_in_extent(const struct bench_case *c) {
    return c->offset + case_count(c) * dtype_size(c->dtype);
}

uint64_t case_out_extent(const struct bench_case *c) {
    return case_out_offset(c) + case_out_count(c) * dtype_size(case_out_dtype(c));
}

uint64_t case_traffic(const struct bench_case *c) {
    return case_count(c) * dtype_size(c->dtype) * (case_reduces(c) ? 1 : 2);
}
