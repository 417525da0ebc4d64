/* Which cases a run takes: the standard ones, the user's or random ones, with their limits and
 * neighbours. */
#pragma once

#include "proto/error.h"
#include "tests/bench/cases/case.h"

#define SUITE_MAX_CASES 4096
#define SUITE_MAX_RANDOM 2000

/* What the command line asks for. */
struct selection {
    bool standard; /* take the standard cases, and not `names` */
    char **names;
    size_t name_count;
    uint64_t random_count, seed;
    const char *filter; /* an extended regular expression for names, or NULL */
    uint64_t shrink;    /* divides each case's size, roughly */
    bool limits;        /* add the cases that speeds are compared with */
    bool neighbours;    /* add each case at the odd sizes beside it, and unaligned */
};

struct suite {
    size_t count;
    struct bench_case cases[SUITE_MAX_CASES];
};

bool suite_select(const struct selection *selection, struct suite *suite, struct error *error);
