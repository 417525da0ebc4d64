#include "values.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/names.h"

#define MAX_SIZE 0x1p34 /* 64 GiB an array */
#define MIN_RATE 0.001
#define MAX_RATE 1e9
#define MAX_SECONDS 1e6

/* A decimal number, with no sign. These readers move `*at` past what they have read. */
static bool read_number(const char **at, double *number) {
    const char *start = *at;
    char *end;
    *number = strtod(start, &end);
    *at = end;
    return (isdigit((unsigned char)*start) || *start == '.') && end > start &&
           strspn(start, "0123456789.eE+-") >= (size_t)(end - start);
}

static bool read_whole(const char **at, double least, double most, double *number) {
    return read_number(at, number) && *number == floor(*number) && *number >= least &&
           *number <= most;
}

/* Multiplies by K, M or G, if one comes next. */
static void read_unit(const char **at, double thousand, double *number) {
    static const char units[] = "KMG";
    const char *unit = **at ? strchr(units, toupper((unsigned char)**at)) : NULL;
    if (unit) {
        *number *= pow(thousand, (double)(unit - units + 1));
        ++*at;
    }
}

static bool read_size(const char **at, uint64_t *size) {
    bool power = strncmp(*at, "2^", 2) == 0;
    *at += power ? 2 : 0;
    double number;
    if (!read_whole(at, 0, MAX_SIZE, &number))
        return false;
    if (power)
        number = exp2(number);
    else
        read_unit(at, 1024, &number);
    if (number < 1 || number > MAX_SIZE)
        return false;
    *size = (uint64_t)number;
    return true;
}

static bool read_name(const char **at, const char *const *names, int *index) {
    size_t length = strcspn(*at, ",");
    *index = names_find(names, *at, length);
    *at += length;
    return *index >= 0;
}

static bool refuse_name(const char *const *names, struct error *error) {
    char list[128] = "";
    for (size_t i = 0, used = 0; names[i] && used < sizeof list; i++) {
        const char *before = i == 0 ? "" : names[i + 1] ? ", " : " or ";
        used += (size_t)snprintf(list + used, sizeof list - used, "%s%s", before, names[i]);
    }
    return REFUSE(error, "%s", list);
}

bool parse_name(const char *text, const char *const *names, int *index, struct error *error) {
    return (read_name(&text, names, index) && !*text) || refuse_name(names, error);
}

bool parse_seed(const char *text, uint64_t *seed, struct error *error) {
    char *end;
    errno = 0;
    *seed = strtoull(text, &end, 10);
    return (isdigit((unsigned char)*text) && !*end && errno == 0) ||
           REFUSE(error, "a whole number below 2^64");
}

bool parse_seconds(const char *text, double least, double *seconds, struct error *error) {
    return (read_number(&text, seconds) && !*text && *seconds >= least &&
            *seconds <= MAX_SECONDS) ||
           REFUSE(error, "a number of seconds from %g to %.0f", least, MAX_SECONDS);
}

bool parse_size(const char *text, uint64_t *size, struct error *error) {
    return (read_size(&text, size) && !*text) ||
           REFUSE(error, "a size from 1 to 2^%.0f, such as 64M", log2(MAX_SIZE));
}

/* Counts the values, so that the caller need only see that each ends where it should. */
static bool count_values(const char *text, size_t *count, struct error *error) {
    for (*count = 1; *text; text++)
        *count += *text == ',';
    return *count <= MAX_LIST || REFUSE(error, "at most %d values", MAX_LIST);
}

static bool read_value_end(const char **at) {
    return !**at || *(*at)++ == ',';
}

bool parse_counts(const char *text, unsigned most, struct numbers *counts, struct error *error) {
    if (!count_values(text, &counts->count, error))
        return false;
    for (size_t i = 0; i < counts->count; i++) {
        if (!read_whole(&text, 1, most, &counts->values[i]) || !read_value_end(&text))
            return REFUSE(error, "whole numbers from 1 to %u", most);
    }
    return true;
}

bool parse_rates(const char *text, struct numbers *rates, struct error *error) {
    if (!count_values(text, &rates->count, error))
        return false;
    for (size_t i = 0; i < rates->count; i++) {
        double *rate = &rates->values[i];
        bool read = read_number(&text, rate);
        read_unit(&text, 1000, rate);
        if (!read || !read_value_end(&text) || *rate < MIN_RATE || *rate > MAX_RATE)
            return REFUSE(error, "jobs a second from %g to %.0f", MIN_RATE, MAX_RATE);
    }
    return true;
}

bool parse_ops(const char *text, struct mix *mix, struct error *error) {
    if (!count_values(text, &mix->op_count, error))
        return false;
    for (size_t i = 0; i < mix->op_count; i++) {
        int op;
        if (!read_name(&text, op_names, &op) || !read_value_end(&text))
            return refuse_name(op_names, error);
        mix->ops[i] = (enum op)op;
    }
    return true;
}

static bool read_range(const char **at, struct size_range *range) {
    if (!read_size(at, &range->low))
        return false;
    range->high = range->low;
    if (**at != '-')
        return true;
    ++*at;
    return read_size(at, &range->high) && range->high >= range->low;
}

bool parse_sizes(const char *text, struct mix *mix, struct error *error) {
    if (!count_values(text, &mix->size_count, error))
        return false;
    for (size_t i = 0; i < mix->size_count; i++) {
        if (!read_range(&text, &mix->sizes[i]) || !read_value_end(&text)) {
            return REFUSE(error, "sizes from 1 to 2^%.0f or rising ranges, such as 1000,4K-2^20",
                          log2(MAX_SIZE));
        }
    }
    return true;
}
