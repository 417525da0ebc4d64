/* Which cases a run takes: the standard ones, the user's or random ones, with their limits and
 * neighbours. */
#ifndef BENCH_SUITE_H
#define BENCH_SUITE_H

#include "cases.h"
#include "proto/error.h"

#define SUITE_MAX_CASES 4096
#define SUITE_MAX_RANDOM 2000

struct selection {
    bool standard;
    char **specs;
    size_t spec_count;
    uint64_t random_count, seed;
    const char *filter; /* an extended regular expression for names, or NULL */
    uint64_t shrink;    /* divides each case's size, roughly */
    bool limits, neighbours;
};

struct suite {
    size_t count;
    struct bench_case cases[SUITE_MAX_CASES];
};

bool suite_select(const struct selection *selection, struct suite *suite, struct error *error);

#endif
