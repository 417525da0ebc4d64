/* Which cases a run takes: the standard ones or the user's, with their limits and neighbours. */
#ifndef BENCH_SUITE_H
#define BENCH_SUITE_H

#include "cases.h"

#define SUITE_MAX_CASES 1024

struct selection {
    char **specs; /* none means the standard cases */
    size_t spec_count;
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
