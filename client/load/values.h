/* Reading flags' values. A failure says what the value should have been. */
#ifndef LOAD_VALUES_H
#define LOAD_VALUES_H

#include "plan.h"
#include "proto/error.h"

#define REFUSE(error, ...) FAIL(error, VKM_BAD_ARGUMENT, __VA_ARGS__)

struct numbers {
    double values[MAX_LIST];
    size_t count;
};

bool parse_name(const char *text, const char *const *names, int *index, struct error *error);
bool parse_seed(const char *text, uint64_t *seed, struct error *error);
bool parse_seconds(const char *text, double least, double *seconds, struct error *error);
bool parse_size(const char *text, uint64_t *size, struct error *error);

/* Lists, with commas between their values. */
bool parse_counts(const char *text, unsigned most, struct numbers *counts, struct error *error);
bool parse_rates(const char *text, struct numbers *rates, struct error *error);
bool parse_ops(const char *text, struct mix *mix, struct error *error);
bool parse_sizes(const char *text, struct mix *mix, struct error *error);

#endif
